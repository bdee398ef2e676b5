-- Removes the upcoming jobs of the run $1. Gives their groups, and those with upcoming jobs that the run has joined.
WITH gone AS (DELETE FROM legwork._upcoming_jobs WHERE run = $1 RETURNING project, name)
SELECT project, name FROM gone
UNION
SELECT project, name FROM legwork._group_waiters w
WHERE run = $1 AND EXISTS (SELECT FROM legwork._upcoming_jobs u WHERE u.project = w.project AND u.name = w.name OFFSET 0)
