-- $1 label set, $2 guarded, $3 how many, from ($4, $5, $6). Locking every head would write many times the WAL.
SELECT rank, turn, job, run, node, project, mixed, capped, since FROM legwork._ready
WHERE label_set = $1 AND guarded = $2 AND NOT parked AND (rank, turn, job) >= ($4, $5, $6)
ORDER BY rank, turn, job LIMIT $3
