-- $1 run, $2 job, $3 token, $4 the runner that must hold it, if any.
DELETE FROM legwork._attempts
WHERE run = $1 AND job = $2 AND token = $3 AND runner = coalesce($4, runner) AND NOT acknowledged
RETURNING job, number, token, runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline, damage,
    label_set, owner, project
