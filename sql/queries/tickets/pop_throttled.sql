DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._throttled WHERE run = :run AND node = :node ORDER BY place, job LIMIT :count FOR UPDATE))
RETURNING run, node, job, label_set, place
