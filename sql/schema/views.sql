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

-- A job's status is not in _runs, so this one needs a part for each status.
CREATE VIEW legwork.jobs AS
SELECT j.id, j.run, r.project_name AS project, n.key, j.name, j.leg, r.status,
       j.matrix::json AS matrix, j.labels, coalesce(j.outputs, '{}')::jsonb AS outputs, j.error,
       j.allowed_failure, j.cancel_requested, coalesce(a.number, j.attempt) AS attempt,
       coalesce(a.runner, j.runner) AS runner, coalesce(a.batch, j.batch) AS batch,
       j.queued_at, coalesce(a.started_at, j.started_at) AS started_at, j.finished_at,
       coalesce(j.reason, j.placement) AS reason, j.exit_code, a.lease_until, j.placeholder, j.message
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
SELECT p.name, coalesce(a.weight, 1) AS weight, a.max_running
FROM legwork._projects p LEFT JOIN legwork._accounts a ON a.account = p.id;

CREATE VIEW legwork.owners AS
SELECT a.name, a.max_running, a.weight, coalesce(r.running, 0) AS running
FROM legwork._accounts a
LEFT JOIN (SELECT owner, count(*)::int AS running FROM legwork._attempts GROUP BY owner) r ON r.owner = a.account
WHERE a.kind = 'owner';

CREATE VIEW legwork.label_limits AS
SELECT name AS label, max_running, running FROM legwork._accounts WHERE kind = 'label' AND max_running IS NOT NULL;
