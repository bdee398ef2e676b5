-- The run of each token that holds an attempt, read without a lock.
SELECT r.id, r.project, r.uses_groups
FROM unnest($1) AS t (run bigint, job bigint, token text, runner text),
     LATERAL (SELECT run FROM legwork._attempts
              WHERE run = t.run AND job = t.job AND token = t.token AND runner = coalesce(t.runner, runner) OFFSET 0) a,
     LATERAL (SELECT id, project, uses_groups FROM legwork._runs WHERE id = a.run OFFSET 0) r
