-- The attempts that move_attempts.sql has to change, given its $1 and $2.
SELECT run, job FROM legwork._attempts
WHERE damage IS NULL AND ($2 <> 0 OR started_at > clock_timestamp() OR $1 + make_interval(secs => lease) > clock_timestamp())
