-- $1 run, $2 its project, $3 the feed position of its latest live claim. The array and the order keep it on the project's index.
WITH erased AS (
    DELETE FROM legwork._events WHERE ctid = ANY (ARRAY(
        SELECT e.ctid FROM legwork._runs r, LATERAL (
            SELECT ctid FROM legwork._events
            WHERE project = ANY (ARRAY[$2]) AND feed_position BETWEEN r.first_feed_position AND greatest(r.feed_position, $3) AND run = $1
            ORDER BY project, feed_position, id OFFSET 0) e
        WHERE r.id = $1))
    RETURNING feed_position, id, run
)
INSERT INTO legwork._erased_events (feed_position, id, run) TABLE erased
