SELECT run, job FROM legwork._group_waiters WHERE project = $1 AND name = $2 ORDER BY place LIMIT $3
