-- Holds the lock $1 for longer than the time between two looks of another copy. As one statement,
-- this works through a pooler, and ends by itself if its copy freezes.
SELECT pg_advisory_xact_lock($1), pg_sleep(1.5)
