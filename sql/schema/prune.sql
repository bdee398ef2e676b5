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
    DELETE FROM legwork._counted_attempts WHERE run = ANY (doomed);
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

-- Cancels the runs that wait for a person, and in which nothing has happened since `cutoff`. Returns those that
-- prune can remove at once. No reader could get the events of their cancel in time, so they leave none.
CREATE FUNCTION legwork._cancel_waiting_runs(cutoff timestamptz, max_runs int, projects text[]) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    removable bigint[] := '{}';
    candidate record;
    jobs_left bigint := 100000;
    earlier_events bigint;
    left_over bigint;
BEGIN
    FOR candidate IN SELECT id, project, jobs, attempt FROM legwork._runs
                     WHERE finished_at IS NULL AND root > 0 AND status = 'manual' AND created_at <= cutoff
                       AND (projects IS NULL OR project_name = ANY (projects)) ORDER BY id LOOP
        EXIT WHEN max_runs <= 0 OR jobs_left <= 0;
        CONTINUE WHEN EXISTS (SELECT FROM legwork._jobs WHERE run = candidate.id AND greatest(queued_at, finished_at) > cutoff);
        -- As in a sweep, a run that is busy is passed over.
        PERFORM FROM legwork._runs r
        WHERE id = candidate.id AND status = 'manual' AND pg_try_advisory_xact_lock(legwork._history_lock(project))
          AND (NOT uses_groups OR EXISTS (SELECT FROM legwork._project_locks WHERE project = r.project FOR NO KEY UPDATE SKIP LOCKED))
        FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND
            OR EXISTS (SELECT FROM legwork._jobs WHERE run = candidate.id AND greatest(queued_at, finished_at) > cutoff)
            OR EXISTS (SELECT FROM legwork._descendants(candidate.id) d
                       WHERE (SELECT status = 'queued' AND project = candidate.project FROM legwork._runs WHERE id = d.run));
        max_runs := max_runs - 1;
        jobs_left := jobs_left - candidate.jobs::bigint * candidate.attempt;

        earlier_events := nextval('legwork._events_id_seq');
        PERFORM legwork.cancel(candidate.id);
        -- A job with a condition such as always() outlives the cancel of its run.
        FOR left_over IN SELECT id FROM legwork._jobs
                         WHERE run = candidate.id AND scope IS NULL AND wait NOT IN ('nothing', 'optional') ORDER BY wait <> 'needs', id LOOP
            PERFORM legwork.cancel_job(id) FROM legwork._jobs WHERE id = left_over AND scope IS NULL;
        END LOOP;
        CONTINUE WHEN legwork._is_kept_by_relative(candidate.id, 'infinity');
        DELETE FROM legwork._events
        WHERE project = candidate.project AND feed_position = (SELECT feed_position FROM legwork._runs WHERE id = candidate.id)
          AND id > earlier_events AND run = candidate.id;
        removable := array_append(removable, candidate.id);
    END LOOP;
    RETURN removable;
END $$;

CREATE FUNCTION legwork.prune(older_than interval, max_runs int DEFAULT 1000, projects text[] DEFAULT NULL,
                              waiting boolean DEFAULT false) RETURNS int
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    -- A longer interval could leave the range of timestamps.
    cutoff timestamptz := clock_timestamp() - least(older_than, '1000 years');
    doomed bigint[] := '{}';
    deleted bigint[] := '{}';
    candidates refcursor;
    candidate record;
    jobs_left bigint := 100000;
BEGIN
    max_runs := coalesce(max_runs, 1000);
    IF older_than IS NULL THEN
        RAISE 'older_than must not be null' USING ERRCODE = 'null_value_not_allowed';
    ELSIF max_runs < 0 THEN
        RAISE 'max_runs is %; expected 0 or more', max_runs USING ERRCODE = 'invalid_parameter_value';
    END IF;
    -- A cancel may wait for a run of its project, so it comes before any finished run is locked.
    IF waiting THEN
        doomed := legwork._cancel_waiting_runs(cutoff, max_runs, projects);
    END IF;
    PERFORM legwork._count_finished_runs();

    -- A run that is locked is being re-run, renamed or deleted, or counted or pruned by another call.
    -- The statement is planned for its values, so that a prune of some projects reads only their runs.
    OPEN candidates NO SCROLL FOR EXECUTE '
        SELECT id, jobs, attempt FROM legwork._runs
        WHERE finished_at <= $1 AND ($2 IS NULL OR project_name = ANY ($2)) AND id <> ALL ($3)
          AND NOT (uses_groups AND legwork._is_kept_by_relative(id, $1))
          AND (counted_end = finished_at OR pg_try_advisory_xact_lock(legwork._history_lock(project)))
        ORDER BY finished_at LIMIT $4 FOR UPDATE SKIP LOCKED' USING cutoff, projects, doomed, max_runs - cardinality(doomed);
    LOOP
        FETCH candidates INTO candidate;
        EXIT WHEN NOT FOUND;
        doomed := array_append(doomed, candidate.id);
        -- Each re-run may have left a past attempt and events for every job.
        jobs_left := jobs_left - candidate.jobs::bigint * candidate.attempt;
        EXIT WHEN jobs_left <= 0;
    END LOOP;
    CLOSE candidates;
    PERFORM legwork._count_runs(array_agg(id)) FROM legwork._runs WHERE id = ANY (doomed) AND counted_end IS DISTINCT FROM finished_at
    HAVING count(*) > 0;
    FOR candidate IN SELECT run, size FROM legwork._deleted_runs d
                     WHERE deleted_at <= cutoff AND jobs_left > 0 AND (projects IS NULL OR coalesce(
                         project_name, (SELECT p.name FROM legwork._projects p WHERE p.id = d.project)) = ANY (projects))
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
    PERFORM legwork._remove_old_history();
    DELETE FROM legwork._sightings WHERE runner IN (
        SELECT runner FROM legwork._sightings WHERE prune.projects IS NULL AND seen_at < least(cutoff, clock_timestamp() - interval '1 day')
        LIMIT max_runs FOR UPDATE SKIP LOCKED);
    RETURN cardinality(doomed) + cardinality(deleted);
END $$;
