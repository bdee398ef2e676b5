-- As take.sql, within the project $6.
DELETE FROM legwork._ready WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._ready
    WHERE parked = (SELECT false) AND project = $6 AND label_set = $1 AND NOT guarded AND (rank, turn, job) >= ($3, $4, $5)
    ORDER BY rank, turn, job LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING rank, turn, job, run, node, project, mixed, capped, since
