-- What goes out: the status that each commit should show under each name.

CREATE TABLE statuses (
    repository text,
    sha text,
    name text,
    state text NOT NULL,
    description text NOT NULL,
    -- Where it leads: to an address on the forge, or to one of our pages, such as `jobs/12`.
    link text,
    page text,
    -- The run that it speaks for.
    run bigint,
    -- When to post it. Null once the forge has it.
    due_at timestamptz DEFAULT now(),
    tries int NOT NULL DEFAULT 0,
    PRIMARY KEY (repository, sha, name)
);
CREATE INDEX ON statuses (due_at) WHERE due_at IS NOT NULL;

-- A forge keeps only the last status of a name. Where several runs or jobs share one, the lowest rank is shown.
CREATE TABLE outcomes (outcome text PRIMARY KEY, rank int NOT NULL, state text NOT NULL);
INSERT INTO outcomes VALUES
    ('failure',         1, 'failure'),
    ('cancelled',       2, 'error'),
    ('manual',          3, 'pending'),
    ('running',         4, 'pending'),
    ('queued',          5, 'pending'),
    ('allowed failure', 6, 'success'),
    ('success',         7, 'success'),
    -- Cancelled, in a run whose file has since started again for the same commit, event and ref.
    ('superseded',      8, 'error'),
    ('skipped',         9, 'success');

-- Works a commit's statuses out from all of its runs as they stand, so the order of events does not matter.
CREATE FUNCTION refresh_statuses(of_repository text, of_sha text) RETURNS void LANGUAGE sql AS $$
    WITH files AS (
        SELECT decisions.*, d.event FROM decisions JOIN deliveries d ON d.id = delivery
        WHERE (decisions.repository, sha) = (of_repository, of_sha)
    ), runs AS (
        -- A GitLab pipeline's own name may hold variables, and a status needs a name that stays the same.
        SELECT r.id, CASE r.dialect WHEN 'gitlab' THEN files.path ELSE r.workflow END AS workflow,
               files.event, r.status, r.error, r.dialect = 'gitlab' AS has_logs,
               r.id < max(r.id) OVER (PARTITION BY files.path, files.event, r.ref) AS repeated
        FROM files JOIN legwork.runs r ON r.id = files.run
    ), present (name, run, status, detail, link, page) AS (
        SELECT format('%s (%s)', workflow, event), id, status,
               CASE WHEN status = 'manual' THEN 'waits for approval' ELSE error END,
               NULL, CASE WHEN has_logs THEN 'runs/' || id END
        FROM runs
        -- A pipeline whose rules leave it no job says nothing about the commit.
        WHERE EXISTS (SELECT FROM legwork.jobs j WHERE j.run = runs.id)
        UNION ALL
        SELECT format('%s / %s (%s)', runs.workflow, j.name, runs.event), runs.id,
               CASE WHEN j.status = 'failure' AND j.allowed_failure THEN 'allowed failure' ELSE j.status END,
               coalesce(j.error, j.message),
               NULL, CASE WHEN has_logs THEN coalesce('runs/' || j.child, 'jobs/' || j.id) END
        FROM runs JOIN legwork.jobs j ON j.run = runs.id
        -- A blocked job may yet change its name, and a placeholder gives way to its legs unless it fails.
        WHERE j.status <> 'blocked' AND (NOT j.placeholder OR j.status = 'failure')
          -- A manual job that holds up nothing would keep the commit pending for ever.
          AND (j.status <> 'manual' OR runs.status = 'manual')
        UNION ALL
        -- A dispatch is refused for a mistyped input, which says nothing about the commit.
        SELECT format('%s (%s)', path, event), NULL, 'failure', reason, link, NULL
        FROM files WHERE refused AND event <> 'workflow_dispatch'
    ), absent AS (
        -- A status cannot be taken back. So one whose job a re-run has blocked or dropped follows its run.
        SELECT s.name, s.run, runs.status, 'this job is waiting, or no longer in the run', s.link, s.page
        FROM statuses s JOIN runs ON runs.id = s.run
        WHERE (s.repository, s.sha) = (of_repository, of_sha)
          AND NOT EXISTS (SELECT FROM present WHERE (present.name, present.run) = (s.name, s.run))
    )
    INSERT INTO statuses AS old (repository, sha, name, state, description, link, page, run)
    SELECT DISTINCT ON (it.name) of_repository, of_sha, it.name, outcomes.state,
           left(concat_ws(': ', 'run ' || it.run, outcomes.outcome, it.detail), 255), it.link, it.page, it.run
    FROM (TABLE present UNION ALL TABLE absent) AS it
    LEFT JOIN runs ON runs.id = it.run
    JOIN outcomes ON outcome = CASE WHEN it.status = 'cancelled' AND runs.repeated THEN 'superseded' ELSE it.status END
    ORDER BY it.name, outcomes.rank, it.run DESC, it.detail
    ON CONFLICT (repository, sha, name) DO UPDATE
    SET state = excluded.state, description = excluded.description, link = excluded.link, page = excluded.page,
        run = excluded.run, due_at = now(), tries = 0
    WHERE (old.state, old.description, old.page) IS DISTINCT FROM (excluded.state, excluded.description, excluded.page)
$$;

-- One row: the last of legwork's events that `statuses` reflects.
CREATE TABLE feed (cursor text);
INSERT INTO feed VALUES (NULL);

-- The events say which commits to look at. The statuses and the cursor commit together.
CREATE FUNCTION follow_events() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    changed bigint[];
    newest text;
BEGIN
    SELECT array_agg(run), max(cursor COLLATE "C") INTO changed, newest FROM legwork.events((SELECT cursor FROM feed));
    PERFORM refresh_statuses(repository, sha) FROM decisions WHERE run = ANY (changed) GROUP BY repository, sha;
    UPDATE feed SET cursor = newest WHERE newest IS NOT NULL;
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    -- A prune or a failover has overtaken the cursor. Reading every event again does no harm.
    UPDATE feed SET cursor = NULL;
END $$;

-- Green waits for the commit's other statuses, or the commit as a whole could look green too early.
CREATE VIEW statuses_to_post AS
SELECT * FROM statuses s
WHERE due_at <= now() AND (state <> 'success' OR NOT EXISTS (
    SELECT FROM statuses other
    WHERE (other.repository, other.sha) = (s.repository, s.sha) AND other.state <> 'success' AND other.due_at IS NOT NULL));
