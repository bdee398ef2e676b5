INSERT INTO legwork._attempts (run, job, feed_position, number, ordinal, batch, deadline, token, started_at, lease, lease_until,
                               runner, request)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
