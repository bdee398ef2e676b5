-- It may give too few if `claim_job` takes one just then. The caller asks again, which is cheaper than locking each.
DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._throttled WHERE run = :run AND node = :node ORDER BY place, job LIMIT :count))
RETURNING run, node, job, label_set, place
