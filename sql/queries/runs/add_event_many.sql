INSERT INTO legwork._events (id, feed_position, at, project, run, job, attempt, change, detail, placeholder, allowed_failure, runner)
OVERRIDING SYSTEM VALUE
SELECT nextval('legwork._events_id_seq') + salt, feed_position, at, project, run, job, attempt, change, detail,
       placeholder, allowed_failure, runner
FROM unnest($1) AS e (salt int, feed_position bigint, at timestamptz, project bigint, run bigint, job bigint, attempt int,
                      change text, detail text, placeholder boolean, allowed_failure boolean, runner text)
