INSERT INTO legwork._batches (id, run, node, load, workspaces, jobs, closed, runner, lease, last_job, reserved,
                              expected, idle_since, expires_at)
VALUES (:id, :run, :node, :load, :workspaces, :jobs, :closed, :runner, :lease, :last_job, :reserved,
        :expected, :idle_since, :expires_at)
ON CONFLICT (id) DO UPDATE
SET node = :node, load = :load, workspaces = :workspaces, jobs = :jobs, closed = :closed, runner = :runner,
    lease = :lease, last_job = :last_job, reserved = :reserved, expected = :expected, idle_since = :idle_since,
    expires_at = :expires_at
