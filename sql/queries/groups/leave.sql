-- $1 project, $2 name, $3 run, $4 job. Gives the next in line if the job was the first.
WITH gone AS (
    DELETE FROM legwork._group_waiters WHERE run = $3 AND job = $4 AND name || '' = $2 RETURNING place
)
SELECT heir.run, heir.job FROM gone, LATERAL (
    SELECT run, job, place FROM legwork._group_waiters WHERE project = $1 AND name = $2 AND place <> gone.place
    ORDER BY place LIMIT 1) heir
WHERE heir.place > gone.place
