-- $1 a step in seconds. The limit on a run's length counts from its root's `queued_at`, and would stop running jobs.
WITH runs AS (
    UPDATE legwork._runs SET feed_position = feed_position
    WHERE id = ANY (ARRAY(SELECT id FROM legwork._runs WHERE id = ANY (ARRAY(SELECT run FROM legwork._attempts))
                          FOR NO KEY UPDATE SKIP LOCKED))
    RETURNING root
)
UPDATE legwork._jobs SET queued_at = least(queued_at + make_interval(secs => $1), clock_timestamp())
WHERE id = ANY (ARRAY(TABLE runs)) AND ($1 > 0 OR queued_at > clock_timestamp())
