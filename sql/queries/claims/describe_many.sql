-- $1 jobs, which come back in that order.
SELECT j.id, j.run, j.node, j.attempt, j.name, j.policy, j.batch, j.queued_at, j.matrix, j.data, j.labels, j.label_set, n.key,
       r.project, r.project_name, r.dialect, r.format, r.feed_position, r.attempt AS run_attempt, r.run_is_fresh,
       CASE WHEN j.is_piece THEN '{}' ELSE n.reads END AS reads,
       CASE WHEN j.is_piece THEN '' ELSE (SELECT body FROM legwork._texts WHERE run = j.run AND id = 0) END AS context,
       CASE WHEN j.is_piece THEN '' ELSE (SELECT body FROM legwork._texts WHERE run = j.run AND id = n.scope_text) END AS scope,
       CASE WHEN j.is_piece THEN '' ELSE (SELECT body FROM legwork._texts WHERE run = j.run AND id = n.definition) END AS definition
FROM (SELECT unnest($1) AS id) wanted,
     LATERAL (SELECT id, run, node, attempt, name, policy, batch, queued_at, matrix, data, labels, label_set,
                     placement IS NOT NULL AS is_piece
              FROM legwork._jobs WHERE id = wanted.id OFFSET 0) j,
     LATERAL (SELECT project, project_name, dialect, format, feed_position, attempt, started_at IS NULL AS run_is_fresh
              FROM legwork._runs WHERE id = j.run OFFSET 0) r,
     LATERAL (SELECT key, reads, scope_text, definition FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n
