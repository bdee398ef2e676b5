SELECT job, project, name FROM legwork._group_waiters WHERE run = $1 ORDER BY job
