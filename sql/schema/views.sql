-- An index on a status would slow every completion. So `runs` and `jobs` read _runs in several parts, and the
-- planner leaves out each part that a condition on the status rules out. A query for unfinished work then reads
-- only unfinished runs. A part has the column `fits` in place of a WHERE, which would keep a join from looking
-- rows up in it. `root > 0` lets it use _runs_unfinished_by_id.

CREATE VIEW legwork.runs AS
SELECT id, project_name AS project, dialect, name, status, created_at, started_at, finished_at,
       attempt, priority, request, sealed, error, workflow, number, ref, sha, event, actor, parent
FROM (SELECT id, project_name, dialect, name, created_at, finished_at, attempt, priority, request, sealed, error,
             workflow, number, ref, sha, event, actor, parent,
             status, started_at, status NOT IN ('queued', 'running', 'manual') AS fits
      FROM legwork._runs
      UNION ALL
      SELECT id, project_name, dialect, name, created_at, finished_at, attempt, priority, request, sealed, error,
             workflow, number, ref, sha, event, actor, parent,
             CASE WHEN status = 'queued'
                   AND coalesce(started_at, (SELECT min(a.started_at) FROM legwork._attempts a WHERE a.run = r.id)) IS NOT NULL
                  THEN 'running' ELSE status END,
             least(started_at, (SELECT min(a.started_at) FROM legwork._attempts a WHERE a.run = r.id)),
             finished_at IS NULL AND root > 0
      FROM legwork._runs r) r
WHERE fits;

-- The planner takes this for a million rows. Under LIMIT 1 it therefore charges almost nothing for what is added
-- to it with UNION ALL. Otherwise it would charge every job for lookups that few make, and compile the query
-- with JIT, which takes longer than running it.
CREATE VIEW legwork._no_rows AS SELECT FROM pg_catalog.generate_series(1, 1000000) WHERE (SELECT false) OFFSET 0;

-- A job's status is not in _runs, so this one needs a part for each status. A reader may not call private
-- functions, so the last columns are subqueries. Those run only for a query that reads them.
CREATE VIEW legwork.jobs AS
SELECT j.id, j.run, r.project_name AS project, n.key, j.name, j.leg, r.status,
       j.matrix::json AS matrix, j.labels, coalesce(j.outputs, '{}')::jsonb AS outputs, j.error,
       j.allowed_failure, j.cancel_requested, coalesce(a.number, j.attempt) AS attempt,
       CASE WHEN j.wait <> 'child' THEN coalesce(a.runner, j.runner) END AS runner, coalesce(a.batch, j.batch) AS batch,
       j.queued_at, coalesce(a.started_at, j.started_at) AS started_at, j.finished_at,
       coalesce(j.reason, j.placement) AS reason, j.exit_code, a.lease_until, j.placeholder, j.message,
       j.stage, j.stage_index, j.environment,
       (SELECT NULL::text[] FROM legwork._no_rows UNION ALL (
        SELECT CASE WHEN ids IS NOT NULL THEN ARRAY(
                   SELECT (SELECT e.key FROM legwork._nodes e WHERE e.run = j.run AND e.id = needed) FROM unnest(ids) AS needed) END
        FROM (SELECT CASE WHEN j.stage IS NOT NULL THEN j.needs WHEN n.needs_of IS NULL THEN n.waits_for
                          ELSE (SELECT c.waits_for FROM legwork._nodes c WHERE c.run = j.run AND c.id = n.needs_of) END
              OFFSET 0) nodes (ids) OFFSET 0) LIMIT 1) AS needs,
       j.delayed_until AS due_at,
       CASE WHEN r.status = 'manual' THEN 'person'
            WHEN j.wait = 'child' THEN 'child'
            WHEN r.status NOT IN ('blocked', 'queued') THEN NULL
            WHEN j.wait IN ('delay', 'group', 'lock') THEN j.wait
       ELSE (SELECT NULL::text FROM legwork._no_rows UNION ALL (SELECT CASE
            -- While a caller around it has not started, it waits for what that caller does.
            WHEN j.wait = 'needs' THEN (
                WITH RECURSIVE callers (wait, status, node) AS (
                    SELECT j.wait, j.status, j.node
                    UNION ALL
                    SELECT c.wait, c.status, c.node FROM callers, LATERAL (
                        SELECT * FROM legwork._jobs c WHERE c.id = (
                            SELECT o.caller FROM legwork._nodes o WHERE o.run = j.run AND o.id = callers.node) OFFSET 0) c
                    WHERE callers.wait = 'needs')
                SELECT CASE WHEN status = 'manual' THEN 'person' WHEN wait = 'group' THEN 'group'
                            WHEN wait = 'ticket' THEN 'slot' ELSE 'needs' END
                FROM callers WHERE wait <> 'needs')
            ELSE coalesce((
                SELECT CASE WHEN EXISTS (
                                SELECT FROM legwork._accounts l
                                WHERE l.running >= l.max_running AND l.account = ANY (ARRAY[o.project, o.owner] || (
                                    SELECT s.accounts FROM legwork._label_sets s WHERE s.label_set = j.label_set LIMIT 1))) THEN 'limit'
                            WHEN o.label_set <> 0 THEN 'runner' END
                FROM legwork._ready o WHERE o.run = j.run AND o.node = j.node AND o.job = j.id), 'slot')
            END OFFSET 0) LIMIT 1) END AS waits_for,
       (SELECT NULL::bigint FROM legwork._no_rows UNION ALL (
        SELECT c.run FROM legwork._children c WHERE c.parent_run = j.run AND c.job = j.id AND c.token = j.token OFFSET 0)
        LIMIT 1) AS child
FROM legwork._jobs j
JOIN (SELECT id, project_name, 'blocked'::text AS status, finished_at IS NULL AND root > 0 AS fits FROM legwork._runs
      UNION ALL SELECT id, project_name, 'queued'::text, finished_at IS NULL AND root > 0 FROM legwork._runs
      UNION ALL SELECT id, project_name, 'running'::text, finished_at IS NULL AND root > 0 FROM legwork._runs
      UNION ALL SELECT id, project_name, 'manual'::text, true FROM legwork._runs
      UNION ALL SELECT id, project_name, 'success'::text, true FROM legwork._runs
      UNION ALL SELECT id, project_name, 'failure'::text, true FROM legwork._runs
      UNION ALL SELECT id, project_name, 'cancelled'::text, true FROM legwork._runs
      UNION ALL SELECT id, project_name, 'skipped'::text, true FROM legwork._runs) r ON r.id = j.run AND r.fits
JOIN legwork._nodes n ON n.run = j.run AND n.id = j.node
LEFT JOIN legwork._attempts a ON a.run = j.run AND a.job = j.id
WHERE j.scope IS NULL AND r.status = CASE WHEN a.job IS NULL THEN j.status ELSE 'running' END;

CREATE VIEW legwork.past_attempts AS
SELECT p.job, p.run, r.project_name AS project, p.run_attempt, p.attempt, p.key, p.name, p.matrix::json AS matrix,
       p.status, coalesce(p.outputs, '{}')::jsonb AS outputs, p.error, p.exit_code, p.runner, p.batch,
       p.started_at, p.finished_at, p.message
FROM legwork._past_attempts p
JOIN legwork._runs r ON r.id = p.run;

CREATE VIEW legwork.batches AS
SELECT b.id, b.run, coalesce(a.runner, b.runner) AS runner,
       CASE WHEN b.closed THEN 'closed' WHEN a.job IS NOT NULL THEN 'running'
            WHEN b.idle_since IS NOT NULL THEN 'waiting' ELSE 'queued' END AS status,
       b.jobs, b.workspaces
FROM legwork._batches b
LEFT JOIN legwork._attempts a ON a.run = b.run AND a.batch = b.id;

CREATE VIEW legwork.keys AS
SELECT name, kind, labels, projects, created_at, revoked_at, owners, dialects, requires FROM legwork._keys;

CREATE VIEW legwork.runners AS
SELECT runner AS name, s.labels, s.projects, greatest(s.seen_at, busy.last_claim) AS seen_at,
       coalesce(busy.jobs, '{}') AS jobs, d.runner IS NOT NULL AS draining, s.owners, s.dialects, s.requires
FROM legwork._sightings s
FULL JOIN (SELECT runner, array_agg(job ORDER BY job) AS jobs, max(started_at) AS last_claim
           FROM legwork._attempts GROUP BY runner) busy USING (runner)
FULL JOIN legwork._draining d USING (runner);

CREATE VIEW legwork.projects AS
SELECT p.name, coalesce(a.weight, 1) AS weight, a.max_running, p.reorder
FROM legwork._projects p LEFT JOIN legwork._accounts a ON a.account = p.id;

CREATE VIEW legwork.owners AS
SELECT a.name, a.max_running, a.weight, coalesce(r.running, 0) AS running
FROM legwork._accounts a
LEFT JOIN (SELECT owner, count(*)::int AS running FROM legwork._attempts GROUP BY owner) r ON r.owner = a.account
WHERE a.kind = 'owner';

CREATE VIEW legwork.label_limits AS
SELECT name AS label, max_running, running FROM legwork._accounts WHERE kind = 'label' AND max_running IS NOT NULL;
