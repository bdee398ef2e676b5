-- What the HTTP service calls for clients. Each function checks the bearer secret and the key's
-- projects, so the service's role can do nothing that no key allows. Runners' calls are in Rust.

-- Something outside the key's projects is reported exactly as something that does not exist.
CREATE FUNCTION legwork._allow(secret text, what text, id text, project text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- `_client_reaches` reads the key in a later snapshot, in which the project may have been renamed.
    IF NOT legwork._client_reaches(secret, project) AND NOT EXISTS (
        SELECT FROM legwork._keys k WHERE k.hash = sha256(convert_to(secret, 'UTF8')) AND project = ANY (k.projects)) THEN
        RAISE 'there is no % %', what, id USING ERRCODE = 'no_data_found';
    END IF;
END $$;

CREATE FUNCTION legwork._own_project(secret text, project text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM legwork._allow(secret, 'project', to_json(left(project, 255))::text, project);
    RETURN project;
END $$;

CREATE FUNCTION legwork._own_run(secret text, run bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM legwork._allow(secret, 'run', run::text, (SELECT r.project_name FROM legwork._runs r WHERE r.id = run));
    RETURN run;
END $$;

CREATE FUNCTION legwork._own_job(secret text, job bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM legwork._allow(secret, 'job', job::text,
        (SELECT r.project_name FROM legwork._jobs j JOIN legwork._runs r ON r.id = j.run WHERE j.id = job));
    RETURN job;
END $$;

CREATE FUNCTION legwork.keyed_submit(secret text, project text, workflow text, dialect text, context json, request text,
                                     hold boolean DEFAULT NULL)
RETURNS bigint LANGUAGE sql SECURITY DEFINER AS $$
    SELECT legwork.submit(legwork._own_project(secret, project), workflow, dialect, context, request, hold => hold)
$$;

CREATE FUNCTION legwork.keyed_submit_steps(secret text, project text, spec jsonb, sealed boolean, request text,
                                           hold boolean DEFAULT NULL)
RETURNS bigint LANGUAGE sql SECURITY DEFINER AS $$
    SELECT legwork.submit_steps(legwork._own_project(secret, project), spec, sealed, request, hold => hold)
$$;

-- These three concern no project. They ask about none, which still refuses all but a client's key.
CREATE FUNCTION legwork.keyed_triggered(secret text, workflow text, context json)
RETURNS TABLE (matches boolean, reason text) LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT legwork._client_reaches(secret, NULL);
    SELECT * FROM legwork.triggered(workflow, context);
$$;

CREATE FUNCTION legwork.keyed_schedules(secret text, workflow text, after timestamptz)
RETURNS TABLE (cron text, timezone text, next_at timestamptz) LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT legwork._client_reaches(secret, NULL);
    SELECT * FROM legwork.schedules(workflow, after);
$$;

CREATE FUNCTION legwork.keyed_missing_files(secret text, workflow text, dialect text, context json)
RETURNS TABLE (name text, kind text, project text, ref text, path text) LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT legwork._client_reaches(secret, NULL);
    SELECT * FROM legwork.missing_files(workflow, dialect, context);
$$;

-- Adds a cursor's JSON texts to an object, as an array under `key`. A cursor is fetched row by row, where a
-- loop over a query would read 50 long rows ahead.
CREATE FUNCTION legwork._with_array(object json, key text, items refcursor, what text, source text) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    item text;
    texts text[] := ARRAY[concat(left(object::text, -1), ',"', key, '":[')];
    bytes bigint := 0;
    whole text;
BEGIN
    LOOP
        FETCH items INTO item;
        EXIT WHEN NOT FOUND;
        item := CASE WHEN bytes > 0 THEN ',' || item ELSE item END;
        bytes := bytes + octet_length(item);
        IF bytes > 80 << 20 THEN
            RAISE 'the % of % pass the limit of 80 MiB for one answer; read them from %', key, what, source
                USING ERRCODE = 'program_limit_exceeded';
        END IF;
        texts := array_append(texts, item);
    END LOOP;
    CLOSE items;
    texts := array_append(texts, ']}');
    -- Each step copies the answer, and a statement frees its copies only when it ends.
    whole := array_to_string(texts, '');
    texts := NULL;
    RETURN whole;
END $$;

-- Nested loops are off, so that stale statistics cannot make it quadratic.
CREATE FUNCTION legwork.keyed_run(secret text, run bigint) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off SET enable_nestloop = off SET jit = off AS $$
DECLARE
    jobs refcursor;
BEGIN
    PERFORM legwork._own_run(secret, run);
    OPEN jobs NO SCROLL FOR
        SELECT to_json(j)::text FROM (SELECT * FROM legwork.jobs j WHERE j.run = keyed_run.run ORDER BY j.id OFFSET 0) j;
    RETURN legwork._with_array((SELECT to_json(r) FROM legwork.runs r WHERE r.id = keyed_run.run),
                               'jobs', jobs, 'run ' || run, 'legwork.jobs');
END $$;

-- A job that was reset before it was claimed has a past attempt too, which is left out.
CREATE FUNCTION legwork.keyed_job(secret text, job bigint) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    shown legwork.jobs;
    attempts refcursor;
BEGIN
    PERFORM legwork._own_job(secret, job);
    SELECT * INTO shown FROM legwork.jobs j WHERE j.id = keyed_job.job;
    IF NOT FOUND THEN
        RAISE 'there is no job %', job USING ERRCODE = 'no_data_found';
    END IF;
    OPEN attempts NO SCROLL FOR
        SELECT to_json(a)::text FROM (
            SELECT * FROM legwork.past_attempts p WHERE p.run = shown.run AND p.job = shown.id AND p.started_at IS NOT NULL
            UNION ALL
            SELECT shown.id, shown.run, shown.project, r.attempt, shown.attempt, shown.key, shown.name, shown.matrix, shown.status,
                   shown.outputs, shown.error, shown.exit_code, shown.runner, shown.batch, shown.started_at, shown.finished_at, shown.message
            FROM legwork._runs r WHERE r.id = shown.run AND shown.started_at IS NOT NULL
            ORDER BY attempt OFFSET 0) a;
    RETURN legwork._with_array(to_json(shown), 'attempts', attempts, 'job ' || job, 'legwork.past_attempts');
END $$;

CREATE FUNCTION legwork.keyed_submission(secret text, run bigint) RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT to_json(s) FROM legwork.submission(legwork._own_run(secret, run)) s $$;

-- The ids of a project's latest runs below `before`. It reads no other project's runs.
CREATE FUNCTION legwork._latest_runs(project text, status text, ref text, before bigint, max_runs int) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
#variable_conflict use_variable
BEGIN
    IF status IN ('queued', 'running', 'manual') THEN
        RETURN QUERY
        SELECT r.id FROM (SELECT r.id FROM legwork._runs r
                          WHERE r.project = (SELECT p.id FROM legwork._projects p WHERE p.name = project)
                            AND r.finished_at IS NULL AND r.id + 0 < before AND (ref IS NULL OR r.ref = ref)
                          ORDER BY r.id + 0 DESC OFFSET 0) r
        WHERE (SELECT shown.status FROM legwork.runs shown WHERE shown.id = r.id) = status LIMIT max_runs;
    ELSE
        RETURN QUERY
        SELECT r.id FROM legwork._runs r
        -- With `project_name = project`, the planner may walk all runs and filter them.
        WHERE (r.project_name, r.id) < (project, before) AND r.project_name >= project
          AND (status IS NULL OR r.status = status) AND (ref IS NULL OR r.ref = ref)
        ORDER BY r.project_name DESC, r.id DESC LIMIT max_runs;
    END IF;
END $$;

CREATE FUNCTION legwork.keyed_runs(secret text, project text DEFAULT NULL, status text DEFAULT NULL, ref text DEFAULT NULL,
                                   before bigint DEFAULT NULL, max_runs int DEFAULT NULL) RETURNS SETOF json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_variable
DECLARE
    projects text[] := CASE WHEN project IS NULL THEN legwork._client_projects(secret)
                            ELSE ARRAY[legwork._own_project(secret, project)] END;
    ids bigint[];
BEGIN
    IF status NOT IN ('queued', 'running', 'manual', 'success', 'failure', 'cancelled', 'skipped') THEN
        RAISE 'status is %; expected queued, running, manual, success, failure, cancelled or skipped', to_json(left(status, 40))
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF max_runs < 1 THEN
        RAISE 'max_runs is %; expected 1 or more', max_runs USING ERRCODE = 'invalid_parameter_value';
    END IF;
    max_runs := least(coalesce(max_runs, 100), 1000);
    before := coalesce(before, 9223372036854775807);
    IF projects IS NULL THEN
        ids := ARRAY(SELECT r.id FROM legwork.runs r
                     WHERE r.id < before AND (status IS NULL OR r.status = status) AND (ref IS NULL OR r.ref = ref)
                     ORDER BY r.id DESC LIMIT max_runs);
    ELSE
        ids := ARRAY(SELECT DISTINCT id FROM unnest(projects) AS name, legwork._latest_runs(name, status, ref, before, max_runs) AS id
                     ORDER BY id DESC LIMIT max_runs);
    END IF;
    RETURN QUERY SELECT (SELECT to_json(r) FROM legwork.runs r WHERE r.id = page.id) FROM unnest(ids) AS page (id);
END $$;

CREATE FUNCTION legwork.keyed_timeline(secret text, run bigint) RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT legwork.timeline(legwork._own_run(secret, run)) $$;

CREATE FUNCTION legwork.keyed_estimate(secret text, run bigint) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    PERFORM legwork._own_run(secret, run);
    RETURN (SELECT json_build_object('seconds_left', e.seconds_left, 'usual_seconds', (
                SELECT coalesce(json_object_agg(job, seconds), '{}') FROM unnest(e.jobs, e.seconds) AS usual (job, seconds)))
            FROM legwork._estimate(run) e);
END $$;

CREATE FUNCTION legwork.keyed_why(secret text, job bigint) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT legwork._why(legwork._own_job(secret, job), legwork._client_projects(secret))
$$;

CREATE FUNCTION legwork.keyed_cancel(secret text, run bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.cancel(legwork._own_run(secret, run)) $$;

CREATE FUNCTION legwork.keyed_delete_run(secret text, run bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.delete_run(legwork._own_run(secret, run)) $$;

CREATE FUNCTION legwork.keyed_approve(secret text, run bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.approve(legwork._own_run(secret, run)) $$;

CREATE FUNCTION legwork.keyed_rerun(secret text, run bigint, only_failed boolean, files json) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT legwork.rerun(legwork._own_run(secret, run), only_failed, files)
$$;

CREATE FUNCTION legwork.keyed_add_step(secret text, run bigint, step jsonb) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.add_step(legwork._own_run(secret, run), step) $$;

CREATE FUNCTION legwork.keyed_seal_run(secret text, run bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.seal_run(legwork._own_run(secret, run)) $$;

CREATE FUNCTION legwork.keyed_cancel_job(secret text, job bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.cancel_job(legwork._own_job(secret, job)) $$;

CREATE FUNCTION legwork.keyed_play(secret text, job bigint, variables json DEFAULT NULL) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.play(legwork._own_job(secret, job), variables) $$;

CREATE FUNCTION legwork.keyed_rerun_job(secret text, job bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork.rerun_job(legwork._own_job(secret, job)) $$;

CREATE FUNCTION legwork.keyed_events(secret text, after text, max_events int, projects text[] DEFAULT NULL, runs bigint[] DEFAULT NULL)
RETURNS TABLE (cursor text, at timestamptz, project text, run bigint, job bigint, kind text, data jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    -- Read in the page's own snapshot. In a later one, a rename could hide a project while the cursor moves on.
    key legwork._keys := (SELECT k FROM legwork._keys k WHERE k.hash = sha256(convert_to(secret, 'UTF8')));
    project_ids bigint[];
BEGIN
    PERFORM legwork._client_reaches(secret, NULL);
    IF key.hash IS NULL THEN
        RAISE 'the key is unknown or revoked' USING ERRCODE = 'invalid_authorization_specification';
    ELSIF projects IS NULL THEN
        project_ids := legwork._feed_projects(key.projects, key.owners);
    ELSE
        project_ids := legwork._feed_projects(projects, NULL);
        PERFORM legwork._own_project(secret, name) FROM unnest(projects) AS name WHERE name <> ALL (key.projects);
    END IF;
    RETURN QUERY SELECT * FROM legwork._events_after(after, coalesce(max_events, 1000), project_ids, runs, false);
END $$;

CREATE FUNCTION legwork.keyed_events_head(secret text) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT legwork._client_reaches(secret, NULL);
    SELECT legwork.events_head();
$$;
