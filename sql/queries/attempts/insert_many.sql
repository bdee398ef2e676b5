INSERT INTO legwork._attempts (run, job, feed_position, number, ordinal, batch, deadline, token, started_at, lease, lease_until,
                               runner, request, damage, label_set, project, owner, writer)
SELECT * FROM unnest($1) AS a (run bigint, job bigint, feed_position bigint, number int, ordinal int, batch bigint,
                               deadline timestamptz, token text, started_at timestamptz, lease float8,
                               lease_until timestamptz, runner text, request text, damage text,
                               label_set bigint, project bigint, owner bigint, writer bigint)
