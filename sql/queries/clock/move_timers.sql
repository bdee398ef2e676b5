-- $1 a step back in seconds, so below 0. Moves the delays and idle batches that now began in the future.
WITH runs AS (
    SELECT id FROM legwork._runs r
    WHERE review_at > clock_timestamp()
      AND (EXISTS (SELECT FROM legwork._jobs WHERE run = r.id AND wait = 'delay' AND queued_at > clock_timestamp() OFFSET 0)
           OR EXISTS (SELECT FROM legwork._batches WHERE run = r.id AND NOT closed AND idle_since > clock_timestamp() OFFSET 0))
    FOR NO KEY UPDATE SKIP LOCKED
), jobs AS (
    UPDATE legwork._jobs SET queued_at = queued_at + make_interval(secs => $1), delayed_until = delayed_until + make_interval(secs => $1)
    WHERE run = ANY (ARRAY(TABLE runs)) AND wait = 'delay' AND queued_at > clock_timestamp()
), batches AS (
    UPDATE legwork._batches
    SET idle_since = idle_since + make_interval(secs => $1), expires_at = expires_at + make_interval(secs => $1)
    WHERE run = ANY (ARRAY(TABLE runs)) AND NOT closed AND idle_since > clock_timestamp()
)
UPDATE legwork._runs SET review_at = clock_timestamp() WHERE id = ANY (ARRAY(TABLE runs))
