WITH erased AS (DELETE FROM legwork._events WHERE project = $1 AND change <> 'deleted' RETURNING feed_position, id, run)
INSERT INTO legwork._erased_events (feed_position, id, run) TABLE erased
