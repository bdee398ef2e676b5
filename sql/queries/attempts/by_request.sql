SELECT job, number, token, runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline, damage
FROM legwork._attempts WHERE runner = $1 AND request = $2 ORDER BY ordinal
