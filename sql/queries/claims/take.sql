-- $1 label set, $2 how many, from ($3, $4, $5). Offers that need no counter.
DELETE FROM legwork._ready WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._ready
    WHERE label_set = $1 AND NOT parked AND NOT guarded AND (rank, turn, job) >= ($3, $4, $5)
    ORDER BY rank, turn, job LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING rank, turn, job, run, node, project, mixed, capped, since
