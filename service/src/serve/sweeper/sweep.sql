-- $1 the lock by which a copy pauses all sweeping, $2 whether this copy is in a pause.
-- A sweep that waits for a lock holds the runs that it has taken, so it soon gives up.
-- After a failover, the lease that the database gives each runner is to run during the pause, and not after it.
SELECT CASE WHEN NOT pg_try_advisory_xact_lock_shared($1) OR set_config('lock_timeout', '2s', true) IS NULL THEN 0
            WHEN $2 THEN (SELECT 0 FROM legwork.check_clock())
            ELSE legwork.sweep() END
