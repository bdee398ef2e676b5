-- Every attempt, and the sums that outlive the attempts' runs.

-- A job that was reset before it was claimed has a past attempt too, which is left out.
-- `follow` is set if the attempt started a child.
CREATE VIEW legwork._all_attempts AS
SELECT job, run, run_attempt, attempt, key, name, matrix, status, outputs, error, exit_code, runner, batch,
       started_at, finished_at, message, labels, queued_at, label_set,
       (SELECT c.follow FROM legwork._children c WHERE c.parent_run = p.run AND c.job = p.job AND c.token = p.token LIMIT 1) AS follow
FROM legwork._past_attempts p WHERE started_at IS NOT NULL
UNION ALL
SELECT id, run, NULL, attempt, (SELECT n.key FROM legwork._nodes n WHERE n.run = j.run AND n.id = j.node), name, matrix,
       status, outputs, error, exit_code, runner, batch, started_at, finished_at, message, labels, queued_at, label_set,
       (SELECT c.follow FROM legwork._children c WHERE c.parent_run = j.run AND c.job = j.id AND c.token = j.token LIMIT 1)
FROM legwork._jobs j WHERE started_at IS NOT NULL
UNION ALL
SELECT a.job, a.run, NULL, a.number, (SELECT n.key FROM legwork._nodes n WHERE n.run = j.run AND n.id = j.node), j.name, j.matrix,
       'running', NULL, j.error, NULL, a.runner, a.batch, a.started_at, NULL, NULL, j.labels, j.queued_at, j.label_set, NULL
FROM legwork._attempts a, LATERAL (SELECT * FROM legwork._jobs WHERE id = a.job OFFSET 0) j;

CREATE VIEW legwork.attempts AS
SELECT a.job, a.run, r.project_name AS project, coalesce(a.run_attempt, r.attempt) AS run_attempt, a.attempt, a.key, a.name,
       a.matrix::json AS matrix, a.status, coalesce(a.outputs, '{}')::jsonb AS outputs, a.error, a.exit_code, a.runner, a.batch,
       a.started_at, a.finished_at, a.message, a.labels, a.queued_at
FROM legwork._all_attempts a
JOIN legwork._runs r ON r.id = a.run;

-- The oldest days that are kept. Older rows are hidden at once, and removed by prune.
CREATE VIEW legwork._first_days AS
SELECT today - 400 AS of_usage, today - 90 AS of_durations FROM (SELECT (pg_catalog.now() AT TIME ZONE 'UTC')::date AS today) t;

CREATE VIEW legwork.usage AS
SELECT u.day, p.name AS project, u.labels, u.attempts, u.seconds
FROM legwork._usage u JOIN legwork._projects p ON p.id = u.project
WHERE u.day >= (SELECT of_usage FROM legwork._first_days);

-- `+ 0` keeps a lookup off the index by age.
CREATE VIEW legwork._live_durations AS
SELECT project, workflow_hash, name_hash, workflow, name, seconds, samples FROM legwork._durations
WHERE used_on + 0 >= (SELECT of_durations FROM legwork._first_days);

CREATE VIEW legwork.durations AS
SELECT p.name AS project, d.workflow, d.name, d.seconds * interval '1 second' AS typical, d.samples
FROM legwork._live_durations d JOIN legwork._projects p ON p.id = d.project
WHERE d.name IS NOT NULL;

-- The advisory lock under which a project's usage and durations are written. Projects share 128 of them.
CREATE FUNCTION legwork._history_lock(project bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT x'6c6567776f72f000'::bigint + project % 128 $$;

-- Adds the attempts of these runs that were not counted before. The runs and their projects' history must be locked.
-- Nothing here is joined, so no estimate of rows can make it quadratic.
CREATE FUNCTION legwork._count_runs(counted_runs bigint[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    recent_runs CONSTANT int := 9;
    first_day CONSTANT date := (SELECT of_durations FROM legwork._first_days);
BEGIN
    WITH counted AS MATERIALIZED (
        SELECT r.* FROM unnest(counted_runs) AS wanted, LATERAL (
            SELECT id AS run, project, workflow, legwork._name_hash(coalesce(workflow, '')) AS workflow_hash, finished_at
            FROM legwork._runs WHERE id = wanted OFFSET 0) r
    ), seen AS MATERIALIZED (
        SELECT r.run, r.project, r.workflow, r.workflow_hash, a.* FROM counted r, LATERAL (
            SELECT *, attempt > coalesce(max(attempt) FILTER (WHERE started_at IS NULL) OVER (PARTITION BY job), 0) AS is_new
            FROM (SELECT job, attempt, name, status, label_set, follow, started_at, coalesce(finished_at, clock_timestamp()) AS finished_at
                  FROM legwork._all_attempts WHERE run = r.run
                  UNION ALL
                  SELECT unnest(jobs), unnest(attempts), NULL, NULL, NULL, NULL, NULL, NULL
                  FROM legwork._counted_attempts WHERE run = r.run) both_kinds) a
    ), fresh AS (
        SELECT *, greatest(extract(epoch FROM finished_at - started_at), 0)::float8 AS seconds FROM seen WHERE is_new
    ), noted AS (
        INSERT INTO legwork._counted_attempts (run, jobs, attempts)
        SELECT run, array_agg(job), array_agg(attempt) FROM (SELECT run, job, max(attempt) AS attempt FROM seen GROUP BY 1, 2) latest
        GROUP BY run
        ON CONFLICT (run) DO UPDATE SET jobs = excluded.jobs, attempts = excluded.attempts
    ), used AS (
        INSERT INTO legwork._usage AS u (project, day, labels_hash, labels, attempts, seconds)
        SELECT project, day, legwork._name_hash(labels::text), labels, sum(attempts), sum(seconds)
        FROM (SELECT project, (started_at AT TIME ZONE 'UTC')::date AS day, count(*) AS attempts,
                     coalesce((SELECT s.labels FROM legwork._label_sets s WHERE s.label_set = f.label_set LIMIT 1), '{}') AS labels,
                     -- A job holds no runner while it waits for its child.
                     coalesce(sum(seconds) FILTER (WHERE coalesce(follow, 'not') = 'not'), 0) AS seconds
              FROM fresh f GROUP BY 1, 2, label_set) sums
        GROUP BY project, day, labels
        ON CONFLICT (project, day, labels_hash) DO UPDATE SET attempts = u.attempts + excluded.attempts, seconds = u.seconds + excluded.seconds
    ), samples AS MATERIALIZED (
        -- Several jobs of a run may have one name, and together they give one sample.
        SELECT project, workflow_hash, legwork._name_hash(name) AS name_hash, workflow, name, run, max(finished_at) AS finished_at,
               count(*) FILTER (WHERE status = 'success') AS successes,
               legwork._typical(array_agg(seconds ORDER BY finished_at) FILTER (WHERE status = 'success')) AS seconds
        FROM fresh GROUP BY project, workflow_hash, workflow, name, run
        UNION ALL
        -- How long each late node took as a whole. Only a caller, which is never claimed, includes its time in the queue.
        SELECT r.project, r.workflow_hash, legwork._key_hash(n.key), NULL, NULL, r.run, r.finished_at, 1, n.seconds
        FROM counted r, LATERAL (
            SELECT key, max(extract(epoch FROM legs.span))::float8 AS seconds
            FROM legwork._nodes n, LATERAL (
                SELECT greatest(max(took), sum(took) / nullif(n.cap, 0), '0') AS span
                FROM (SELECT finished_at - coalesce(started_at, queued_at) AS took
                      FROM legwork._jobs WHERE run = n.run AND node = n.id AND status = 'success') legs) legs
            WHERE n.run = r.run AND late AND result = 'success' AND seconds_after IS NOT NULL GROUP BY key) n
        WHERE r.finished_at IS NOT NULL
    )
    INSERT INTO legwork._durations AS d (project, workflow_hash, name_hash, workflow, name, used_on, samples, recent, runs, seconds)
    SELECT project, workflow_hash, name_hash, workflow, name, greatest(s.used_on, old.used_on), s.successes + coalesce(old.samples, 0),
           kept.recent, kept.runs, legwork._typical(kept.recent)
    FROM (SELECT project, workflow_hash, name_hash, min(workflow) AS workflow, min(name) AS name, sum(successes) AS successes,
                 (max(finished_at) AT TIME ZONE 'UTC')::date AS used_on,
                 array_agg(seconds ORDER BY finished_at, run) FILTER (WHERE successes > 0) AS recent,
                 array_agg(run ORDER BY finished_at, run) FILTER (WHERE successes > 0) AS runs
          FROM samples GROUP BY 1, 2, 3) s
    LEFT JOIN LATERAL (
        SELECT o.used_on, o.samples, o.recent, o.runs FROM legwork._durations o
        WHERE (o.project, o.workflow_hash, o.name_hash) = (s.project, s.workflow_hash, s.name_hash) AND o.used_on + 0 >= first_day
        OFFSET 0) old ON true,
    LATERAL (SELECT recent[cardinality(recent) - recent_runs + 1:] AS recent, runs[cardinality(runs) - recent_runs + 1:] AS runs
             FROM (SELECT old.recent || s.recent AS recent, old.runs || s.runs AS runs) joined) kept
    WHERE kept.recent IS NOT NULL
    ON CONFLICT (project, workflow_hash, name_hash) DO UPDATE
    SET (used_on, samples, recent, runs, seconds) = (excluded.used_on, excluded.samples, excluded.recent, excluded.runs, excluded.seconds);
END $$;

-- For sweep and prune. It waits for no lock, and leaves a large backlog to later calls.
CREATE FUNCTION legwork._count_finished_runs() RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    chosen bigint[] := '{}';
    candidate record;
    jobs_left bigint := 100000;
BEGIN
    FOR candidate IN SELECT id, jobs, attempt FROM legwork._runs
                     WHERE finished_at <> counted_end AND pg_try_advisory_xact_lock(legwork._history_lock(project))
                     ORDER BY counted_end, id LIMIT 10000 FOR NO KEY UPDATE SKIP LOCKED LOOP
        chosen := array_append(chosen, candidate.id);
        jobs_left := jobs_left - candidate.jobs::bigint * candidate.attempt;
        EXIT WHEN jobs_left <= 0;
    END LOOP;
    IF chosen <> '{}' THEN
        PERFORM legwork._count_runs(chosen);
        UPDATE legwork._runs SET counted_end = finished_at WHERE id = ANY (chosen);
    END IF;
END $$;

-- For a locked run that is being deleted. The time that it used stays counted, but its jobs' names and samples go.
CREATE FUNCTION legwork._forget_run(doomed bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    subject legwork._runs := (SELECT r FROM legwork._runs r WHERE r.id = doomed);
    job record;
    known record;
BEGIN
    IF NOT EXISTS (SELECT FROM legwork._all_attempts WHERE run = doomed) THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(legwork._history_lock(subject.project));
    PERFORM legwork._count_runs(ARRAY[doomed]);
    FOR job IN SELECT legwork._name_hash(name) AS hash, count(*) FILTER (WHERE status = 'success') AS successes
               FROM legwork._all_attempts WHERE run = doomed GROUP BY name
               UNION ALL
               SELECT legwork._key_hash(key), 1 FROM legwork._nodes WHERE run = doomed AND late GROUP BY key LOOP
        SELECT d.ctid AS place, others.* INTO known FROM legwork._durations d, LATERAL (
            SELECT array_agg(s.seconds ORDER BY age) AS recent, array_agg(s.run ORDER BY age) AS runs
            FROM unnest(d.recent, d.runs) WITH ORDINALITY AS s (seconds, run, age) WHERE s.run <> doomed) others
        WHERE (d.project, d.workflow_hash, d.name_hash) = (subject.project, legwork._name_hash(coalesce(subject.workflow, '')), job.hash)
          AND doomed = ANY (d.runs);
        CONTINUE WHEN NOT FOUND;
        IF known.recent IS NULL THEN
            DELETE FROM legwork._durations WHERE ctid = known.place;
        ELSE
            UPDATE legwork._durations SET recent = known.recent, runs = known.runs, seconds = legwork._typical(known.recent),
                                          samples = greatest(samples - job.successes, cardinality(known.recent))
            WHERE ctid = known.place;
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION legwork._remove_old_history() RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    DELETE FROM legwork._usage WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM legwork._usage
        WHERE day < (SELECT of_usage FROM legwork._first_days) AND pg_try_advisory_xact_lock(legwork._history_lock(project))
        ORDER BY day LIMIT 100000 FOR UPDATE SKIP LOCKED));
    DELETE FROM legwork._durations WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM legwork._durations
        WHERE used_on < (SELECT of_durations FROM legwork._first_days) AND pg_try_advisory_xact_lock(legwork._history_lock(project))
        ORDER BY used_on LIMIT 100000 FOR UPDATE SKIP LOCKED));
END $$;
