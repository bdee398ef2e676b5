-- $1 run, $2 job. For each group that the job held, gives the next waiter, which now holds it.
WITH gone AS (
    DELETE FROM legwork._group_waiters WHERE run = $1 AND job = $2 RETURNING project, name, place
)
SELECT heir.run, heir.job FROM gone, LATERAL (
    SELECT run, job, place FROM legwork._group_waiters
    WHERE project = gone.project AND name = gone.name AND place <> gone.place ORDER BY place LIMIT 1) heir
WHERE heir.place > gone.place
