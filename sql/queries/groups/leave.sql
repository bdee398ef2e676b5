DELETE FROM legwork._group_waiters WHERE run = $1 AND job = $2 RETURNING project, name, place
