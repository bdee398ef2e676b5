-- $1 job, $2 whether its successes stay.
DELETE FROM legwork._results WHERE job = $1 AND NOT ($2 AND result = 'success')
