DELETE FROM legwork._upcoming_jobs WHERE job = ANY ($1) RETURNING project, name
