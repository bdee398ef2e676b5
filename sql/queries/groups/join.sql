INSERT INTO legwork._group_waiters (project, name, run, job) VALUES ($1, $2, $3, $4) RETURNING place
