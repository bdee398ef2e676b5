-- It passes over an attempt that is locked, or that changed while the statement ran.
UPDATE legwork._attempts SET acknowledged = true, lease_until = clock_timestamp() + make_interval(secs => lease)
WHERE ctid = ANY (ARRAY(
    SELECT a.ctid FROM unnest($1) AS t (run bigint, job bigint, token text, runner text), LATERAL (
        SELECT ctid FROM legwork._attempts
        WHERE run = t.run AND job = t.job AND token = t.token AND runner = coalesce(t.runner, runner)
        FOR NO KEY UPDATE SKIP LOCKED) a))
RETURNING token, runner, cancel
