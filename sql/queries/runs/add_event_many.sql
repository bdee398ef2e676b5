INSERT INTO legwork._events (feed_position, at, project, run, job, attempt, change, detail)
SELECT * FROM unnest($1) AS e (feed_position bigint, at timestamptz, project bigint, run bigint, job bigint, attempt int,
                               change text, detail text)
