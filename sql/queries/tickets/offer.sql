INSERT INTO legwork._ready (run, node, job, label_set, turn, project, rank, since, writer, capped, guarded, parked, mixed)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $10, false)
