-- $1 run, $2 node, $3 how many.
DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._throttled WHERE run = $1 AND node = $2 ORDER BY turn, job LIMIT $3 FOR UPDATE))
RETURNING run, node, job, label_set, turn
