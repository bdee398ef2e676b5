-- $1 jobs. The last three columns are the context, the scope and the definition. To bound memory,
-- a text past $2 bytes is left out, and is then read for one job at a time.
-- A piece needs none, and its step's definition grows with the number of pieces.
SELECT j.id, j.run, j.node, j.attempt, j.name, j.policy, j.batch, j.queued_at,
       r.project, r.project_name, r.dialect, r.feed_position, r.attempt, r.fresh, n.key, n.reads, n.scope_text,
       n.definition, j.matrix, j.data,
       (SELECT body FROM legwork._texts WHERE run = j.run AND id = 0 AND octet_length(body) <= $2 AND j.placement IS NULL),
       (SELECT body FROM legwork._texts WHERE run = j.run AND id = n.scope_text AND octet_length(body) <= $2 AND j.placement IS NULL),
       (SELECT body FROM legwork._texts WHERE run = j.run AND id = n.definition AND octet_length(body) <= $2 AND j.placement IS NULL)
FROM legwork._jobs j,
     LATERAL (SELECT project, project_name, dialect, feed_position, attempt, started_at IS NULL AS fresh
              FROM legwork._runs WHERE id = j.run OFFSET 0) r,
     LATERAL (SELECT key, reads, scope_text, definition FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n
WHERE j.id = ANY ($1)
