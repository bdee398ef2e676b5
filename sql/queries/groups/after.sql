SELECT place, run, job FROM legwork._group_waiters WHERE project = $1 AND name = $2 AND place > $3 ORDER BY place LIMIT $4
