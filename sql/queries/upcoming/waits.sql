-- Each ready job of the run $1, with the holder of its group or else the group's first upcoming job.
SELECT own.job, ahead.run, ahead.job
FROM legwork._upcoming_jobs own, LATERAL (
    (SELECT run, job FROM legwork._group_waiters WHERE project = own.project AND name = own.name ORDER BY place LIMIT 1)
    UNION ALL
    (SELECT run, job FROM legwork._upcoming_jobs WHERE project = own.project AND name = own.name ORDER BY rank, is_ready DESC, job LIMIT 1)
    LIMIT 1) ahead
WHERE own.run = $1 AND own.is_ready
