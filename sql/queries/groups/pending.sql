SELECT l.job, holder.run, holder.job FROM legwork._group_waiters l, LATERAL (
    SELECT run, job, place FROM legwork._group_waiters WHERE project = l.project AND name = l.name ORDER BY place LIMIT 1) holder
WHERE l.run = $1 AND holder.place < l.place
