-- Takes the run $1 out of all its groups, and gives the new holder of each that it held.
WITH gone AS (DELETE FROM legwork._group_waiters WHERE run = $1 RETURNING project, name, place)
SELECT heir.run, heir.job
FROM (SELECT project, name, min(place) AS place FROM gone GROUP BY project, name) own, LATERAL (
    SELECT run, job, place FROM legwork._group_waiters WHERE project = own.project AND name = own.name AND run <> $1
    ORDER BY place LIMIT 1) heir
WHERE heir.place > own.place
