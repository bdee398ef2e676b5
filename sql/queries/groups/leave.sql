DELETE FROM legwork._group_waiters w WHERE run = $1 AND job = $2
RETURNING project, name, place, EXISTS (SELECT FROM legwork._upcoming_jobs u WHERE u.project = w.project AND u.name = w.name OFFSET 0)
