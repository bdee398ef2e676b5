-- $1 the lock by which a copy pauses all sweeping.
SELECT NOT pg_try_advisory_xact_lock_shared($1) AS paused,
       (SELECT sum(numbackends) FROM pg_stat_database) >= current_setting('max_connections')::int
           - current_setting('superuser_reserved_connections')::int
           - coalesce(current_setting('reserved_connections', true)::int, 0) AS is_full
