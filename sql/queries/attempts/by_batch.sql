SELECT job, number, token, runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline, damage
FROM legwork._attempts WHERE run = $1 AND batch = $2 LIMIT 1
