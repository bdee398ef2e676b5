INSERT INTO legwork._events (feed_position, at, project, run, job, attempt, change, detail) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
