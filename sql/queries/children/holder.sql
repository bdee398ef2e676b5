-- $1 run, $2 job, $3 token, $4 the runner that must have held it, if any. No row unless the token is
-- live or has started a child.
SELECT r.project, r.project_name, r.dialect, r.priority, t.child
FROM (SELECT NULL::bigint AS child FROM legwork._attempts
      WHERE run = $1 AND job = $2 AND token = $3 AND runner = coalesce($4, runner)
      UNION ALL
      SELECT run FROM legwork._children WHERE parent_run = $1 AND job = $2 AND token = $3 AND runner = coalesce($4, runner)) t,
     LATERAL (SELECT project, project_name, dialect, priority FROM legwork._runs WHERE id = $1 OFFSET 0) r
