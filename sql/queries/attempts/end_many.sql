DELETE FROM legwork._attempts a
USING unnest($1) AS t (run bigint, job bigint, token text, runner text, expired_by timestamptz)
WHERE a.run = ANY (ARRAY[t.run]) AND a.job = t.job
  AND ((a.token = t.token AND a.runner = coalesce(t.runner, a.runner)) IS TRUE OR least(lease_until, deadline) <= t.expired_by)
RETURNING a.job, number, a.token, a.runner, batch, acknowledged, feed_position, lease, started_at, lease_until, deadline, damage,
    label_set, owner, project
