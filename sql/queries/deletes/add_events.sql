-- $1 runs, $2 the earliest feed position for their events, $3 a salt for the ids.
WITH runs AS (
    SELECT id, project, attempt, jobs, greatest(feed_position, $2) AS feed_position,
           nextval('legwork._events_id_seq') + $3 AS event, clock_timestamp() AS at
    FROM legwork._runs WHERE id = ANY ($1)
), announced AS (
    INSERT INTO legwork._events (id, feed_position, at, project, run, attempt, change) OVERRIDING SYSTEM VALUE
    SELECT event, feed_position, at, project, id, attempt, 'deleted' FROM runs
)
INSERT INTO legwork._deleted_runs (run, project, feed_position, event, size, deleted_at)
SELECT id, project, feed_position, event, jobs::bigint * attempt, at FROM runs
