-- What the gateway for GitLab's runner needs in order to keep files for attempts. The extension stores none
-- of those files. It only says where they belong, and when their run is gone.

CREATE FUNCTION legwork.installation() RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM legwork._installations) THEN
        LOCK legwork._installations IN SHARE ROW EXCLUSIVE MODE;
        INSERT INTO legwork._installations SELECT gen_random_uuid(), clock_timestamp()
        WHERE NOT EXISTS (SELECT FROM legwork._installations);
    END IF;
    RETURN (SELECT id FROM legwork._installations ORDER BY created_at, id LIMIT 1);
END $$;

-- After a restore, ids are given out a second time, so the name also has a hash of the token.
-- It has no project, and so outlives a rename. Runs are in thousands, to keep each listing short.
CREATE FUNCTION legwork._folder(run bigint, job bigint, attempt int, token text) RETURNS text
LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN format('%s/%s/%s/%s-%s-%s', legwork.installation(), run / 1000, run, job, attempt,
                  left(encode(sha256(convert_to(token, 'UTF8')), 'hex'), 16));
END $$;

CREATE FUNCTION legwork.token_folder(token text, OUT job bigint, OUT folder text)
LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    ids bigint[] := regexp_match(token, '^([0-9]{1,18})\.([0-9]{1,18})\.');
BEGIN
    SELECT a.job, legwork._folder(a.run, a.job, a.number, a.token) INTO job, folder
    FROM legwork._attempts a WHERE a.run = ids[1] AND a.job = ids[2] AND a.token = token_folder.token;
END $$;

CREATE FUNCTION legwork.attempt_folder(job bigint, attempt int) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off AS $$
#variable_conflict use_variable
BEGIN
    RETURN (SELECT legwork._folder(j.run, j.id, attempt, coalesce(
                (SELECT a.token FROM legwork._attempts a WHERE a.run = j.run AND a.job = j.id AND a.number = attempt),
                CASE WHEN j.attempt = attempt THEN j.token END,
                (SELECT max(p.token) FROM legwork._past_attempts p WHERE p.run = j.run AND p.job = j.id AND p.attempt = attempt)))
            FROM legwork._jobs j WHERE j.id = job);
END $$;

CREATE FUNCTION legwork.keyed_attempt_folder(secret text, job bigint, attempt int,
    OUT number int, OUT folder text, OUT is_running boolean, OUT is_unfinished boolean)
LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off AS $$
#variable_conflict use_variable
BEGIN
    PERFORM legwork._own_job(secret, job);
    SELECT coalesce(attempt, a.number, j.attempt), a.number IS NOT NULL AND a.number = coalesce(attempt, a.number),
           j.status IN ('blocked', 'queued', 'manual')
    INTO number, is_running, is_unfinished
    FROM legwork._jobs j LEFT JOIN legwork._attempts a ON a.run = j.run AND a.job = j.id
    WHERE j.id = job AND j.scope IS NULL;
    IF NOT FOUND THEN
        RAISE 'there is no job %', job USING ERRCODE = 'no_data_found';
    END IF;
    -- This is a later snapshot. An attempt that has begun since must not look as if it had ended.
    IF is_running OR number <= (SELECT j.attempt FROM legwork._jobs j WHERE j.id = job) THEN
        folder := legwork.attempt_folder(job, number);
    END IF;
END $$;

-- An id that was not given out yet is from before a restore. A standby's sequence runs ahead of its rows.
CREATE FUNCTION legwork.removed_runs(installation text, runs bigint[]) RETURNS SETOF bigint
LANGUAGE sql SECURITY DEFINER SET enable_seqscan = off AS $$
    SELECT run FROM unnest(runs) AS run
    WHERE (SELECT NOT pg_is_in_recovery() AND installation = legwork.installation())
      AND run <= (SELECT pg_sequence_last_value(pg_get_serial_sequence('legwork._runs', 'id')::regclass))
      AND NOT EXISTS (SELECT FROM legwork._runs r WHERE r.id = run OFFSET 0)
$$;
