-- $1 the lock by which a copy pauses all sweeping, $2 a time that only a step of the clock would pass.
-- A sweep that waits for a lock holds the runs that it has taken, so it soon gives up.
SELECT CASE WHEN pg_try_advisory_xact_lock_shared($1) AND clock_timestamp() < $2
                 AND set_config('lock_timeout', '2s', true) IS NOT NULL
            THEN legwork.sweep() ELSE 0 END
