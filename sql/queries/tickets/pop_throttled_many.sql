DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(
    SELECT h.ctid FROM unnest($1) AS t (run bigint, node int, count bigint), LATERAL (
        SELECT ctid FROM legwork._throttled WHERE run = t.run AND node = t.node ORDER BY place, job LIMIT t.count) h))
RETURNING run, node, job, label_set, place
