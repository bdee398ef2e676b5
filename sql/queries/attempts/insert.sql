INSERT INTO legwork._attempts (run, job, feed_position, number, ordinal, batch, deadline, token, started_at, lease,
                               lease_until, runner, request, damage, label_set, project, owner, writer)
VALUES (:run, :job, :feed_position, :number, :ordinal, :batch, :deadline, :token, :started_at, :lease,
        :lease_until, :runner, :request, :damage, :label_set, :project, :owner, :writer)
