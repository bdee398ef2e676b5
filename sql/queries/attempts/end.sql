-- Ends the attempt if it has this token (and this runner, if one is given), or has run out by a time.
DELETE FROM legwork._attempts
WHERE run = :run AND job = :job
  AND (token = :token AND runner = coalesce(:runner, runner) OR least(lease_until, deadline) <= :expired_by)
RETURNING job, number, token, runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline, damage,
    label_set, owner, project
