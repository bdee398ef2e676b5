-- Removes locked runs that have no ticket and are in no group, with all of theirs but the events.
CREATE FUNCTION legwork._remove_runs(doomed bigint[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    idle_workflows CONSTANT int := 1000;
BEGIN
    -- A pipeline's name may differ for every run, so a project keeps only so many counts that have outlived their
    -- latest run. A row that is locked is getting a newer run, or is being removed by another call.
    UPDATE legwork._run_numbers n SET pruned_run = last.id
    FROM legwork._runs last, LATERAL (
        SELECT ctid FROM legwork._run_numbers
        WHERE project = last.project AND workflow = sha256(convert_to(coalesce(last.workflow, ''), 'UTF8')) AND latest = last.number
        FOR UPDATE SKIP LOCKED) free
    WHERE last.id = ANY (doomed) AND n.ctid = ANY (ARRAY[free.ctid]);
    DELETE FROM legwork._run_numbers WHERE ctid = ANY (ARRAY(
        SELECT old.ctid FROM (SELECT DISTINCT project FROM legwork._runs WHERE id = ANY (doomed)) p, LATERAL (
            SELECT ctid FROM legwork._run_numbers
            WHERE project = p.project AND pruned_run <= (
                SELECT pruned_run FROM legwork._run_numbers WHERE project = p.project AND pruned_run IS NOT NULL
                ORDER BY pruned_run DESC OFFSET idle_workflows LIMIT 1)
            FOR UPDATE SKIP LOCKED) old));

    -- The next sweep fails the job that waits for such a child.
    INSERT INTO legwork._child_news (parent_run, job, is_reopened)
    SELECT c.parent_run, c.job, false FROM legwork._children c
    WHERE c.run = ANY (doomed) AND (SELECT finished_at IS NULL FROM legwork._runs WHERE id = c.run);
    DELETE FROM legwork._children WHERE parent_run = ANY (doomed);
    DELETE FROM legwork._child_news WHERE parent_run = ANY (doomed);
    DELETE FROM legwork._past_attempts WHERE run = ANY (doomed);
    DELETE FROM legwork._former_names WHERE run = ANY (doomed);
    DELETE FROM legwork._results WHERE run = ANY (doomed);
    DELETE FROM legwork._batches WHERE run = ANY (doomed);
    DELETE FROM legwork._jobs WHERE run = ANY (doomed);
    DELETE FROM legwork._nodes WHERE run = ANY (doomed);
    DELETE FROM legwork._submissions WHERE run = ANY (doomed);
    DELETE FROM legwork._texts WHERE run = ANY (doomed);
    DELETE FROM legwork._runs WHERE id = ANY (doomed);
END $$;

CREATE FUNCTION legwork.prune(older_than interval, max_runs int DEFAULT 1000) RETURNS int
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    -- A longer interval could leave the range of timestamps.
    cutoff timestamptz := clock_timestamp() - least(older_than, '1000 years');
    doomed bigint[] := '{}';
    deleted bigint[] := '{}';
    candidate record;
    jobs_left bigint := 100000;
BEGIN
    max_runs := coalesce(max_runs, 1000);
    IF older_than IS NULL THEN
        RAISE 'older_than must not be null' USING ERRCODE = 'null_value_not_allowed';
    ELSIF max_runs < 0 THEN
        RAISE 'max_runs is %; expected 0 or more', max_runs USING ERRCODE = 'invalid_parameter_value';
    END IF;
    -- A run that is locked is being re-run, renamed or deleted, or pruned by another call.
    FOR candidate IN SELECT id, jobs, attempt FROM legwork._runs
                     WHERE finished_at <= cutoff AND NOT (uses_groups AND legwork._is_kept_by_relative(id, cutoff))
                     ORDER BY finished_at LIMIT max_runs FOR UPDATE SKIP LOCKED LOOP
        doomed := array_append(doomed, candidate.id);
        -- Each re-run may have left a past attempt and events for every job.
        jobs_left := jobs_left - candidate.jobs::bigint * candidate.attempt;
        EXIT WHEN jobs_left <= 0;
    END LOOP;
    FOR candidate IN SELECT run, size FROM legwork._deleted_runs WHERE deleted_at <= cutoff AND jobs_left > 0
                     ORDER BY deleted_at LIMIT max_runs - cardinality(doomed) FOR UPDATE SKIP LOCKED LOOP
        deleted := array_append(deleted, candidate.run);
        jobs_left := jobs_left - candidate.size;
        EXIT WHEN jobs_left <= 0;
    END LOOP;
    IF doomed <> '{}' OR deleted <> '{}' THEN
        -- Prunes take turns from here, so a reader that sees one horizon sees all with lower serials.
        LOCK TABLE legwork._horizons IN SHARE ROW EXCLUSIVE MODE;
    END IF;

    WITH spans AS (
        SELECT project, min(first_feed_position) AS first_feed_position, max(feed_position) AS last_position
        FROM legwork._runs WHERE id = ANY (doomed) GROUP BY project
    ), forgotten AS (
        DELETE FROM legwork._deleted_runs WHERE run = ANY (deleted) RETURNING feed_position, event
    ), removed AS (
        DELETE FROM legwork._events WHERE ctid = ANY (ARRAY(
            SELECT e.ctid FROM spans s, LATERAL (
                SELECT ctid, run FROM legwork._events
                WHERE project = s.project AND feed_position BETWEEN s.first_feed_position AND s.last_position OFFSET 0) e
            WHERE e.run IN (SELECT unnest(doomed))
            UNION ALL
            SELECT (SELECT ctid FROM legwork._events WHERE feed_position = f.feed_position AND id = f.event) FROM forgotten f))
        RETURNING project, feed_position, id
    ), reached AS (
        SELECT DISTINCT ON (project) project, feed_position, id FROM removed ORDER BY project, feed_position DESC, id DESC
    ), passed AS (
        DELETE FROM legwork._horizons h USING reached r WHERE h.project = r.project AND (h.feed_position, h.id) < (r.feed_position, r.id)
    )
    INSERT INTO legwork._horizons (project, feed_position, id) TABLE reached;
    DELETE FROM legwork._erased_events WHERE run = ANY (deleted);

    PERFORM legwork._remove_runs(doomed);
    -- A child may have left these while its parent was being removed.
    DELETE FROM legwork._child_news WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM legwork._child_news n WHERE (SELECT true FROM legwork._runs WHERE id = n.parent_run) IS NULL
        FOR UPDATE SKIP LOCKED));
    DELETE FROM legwork._sightings WHERE runner IN (
        SELECT runner FROM legwork._sightings WHERE seen_at < least(cutoff, clock_timestamp() - interval '1 day')
        LIMIT max_runs FOR UPDATE SKIP LOCKED);
    RETURN cardinality(doomed) + cardinality(deleted);
END $$;
