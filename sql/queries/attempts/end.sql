-- $1 run, $2 job. Ends the attempt with the token $3 (held by $4, if given), or one that ran out by $5.
DELETE FROM legwork._attempts
WHERE run = $1 AND job = $2 AND (token = $3 AND runner = coalesce($4, runner) OR least(lease_until, deadline) <= $5)
RETURNING job, number, token, runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline
