-- $1 run, $2 whether to give no row if nothing was learnt of its workflow.
SELECT j.id, j.node, j.name, n.key, j.wait, CASE WHEN j.wait = 'needs' AND NOT j.played THEN j.policy END AS blocked_policy,
       j.placeholder, n.unexpanded AND j.leg = 1 AS stands_for_legs,
       (SELECT seconds FROM legwork._live_durations
        WHERE (project, workflow_hash, name_hash) = (r.project, r.workflow_hash, legwork._name_hash(j.name))) AS learnt,
       (SELECT seconds FROM legwork._live_durations
        WHERE n.unexpanded AND (project, workflow_hash, name_hash) = (r.project, r.workflow_hash, legwork._key_hash(n.key))) AS learnt_of_legs,
       greatest(extract(epoch FROM clock_timestamp() - coalesce(a.started_at, j.started_at)), 0)::float8 AS elapsed,
       greatest(extract(epoch FROM j.delayed_until - clock_timestamp()), 0)::float8 AS delay,
       a.started_at IS NOT NULL AS is_running,
       j.wait = 'ticket' AND (SELECT true FROM legwork._ready WHERE run = j.run AND node = j.node AND job = j.id) IS NOT NULL AS is_on_offer
FROM (SELECT id, project, legwork._name_hash(coalesce(workflow, '')) AS workflow_hash FROM legwork._runs WHERE id = $1 OFFSET 0) r,
     LATERAL (SELECT * FROM legwork._jobs
              WHERE run = r.id AND scope IS NULL
                AND (NOT $2 OR EXISTS (SELECT FROM legwork._durations WHERE project = r.project AND workflow_hash = r.workflow_hash))
              OFFSET 0) j,
     LATERAL (SELECT key, unexpanded FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n,
     LATERAL (SELECT (SELECT started_at FROM legwork._attempts WHERE run = j.run AND job = j.id) OFFSET 0) a
