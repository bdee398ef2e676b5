-- $1 since when heartbeats can arrive, $2 the clock's step in seconds, or 0 if none is known, $3 runs, $4 jobs.
-- An attempt that began before the step keeps its age; the second added to that allows for noise in $2.
-- Gives the attempts that others have locked.
WITH wanted AS (
    SELECT * FROM unnest($3, $4) AS wanted (run, job)
), moved AS (
    UPDATE legwork._attempts a
    SET started_at = a.started_at + free.shift,
        deadline = CASE WHEN a.deadline IS NOT NULL THEN greatest(a.deadline + free.shift, $1 + free.lease) END,
        lease_until = greatest(least(a.lease_until, clock_timestamp() + free.lease), $1 + free.lease)
    FROM wanted, LATERAL (
        SELECT make_interval(secs => lease) AS lease,
               make_interval(secs => CASE WHEN age < 0 THEN least(age, $2) WHEN age + 1 >= $2 THEN greatest($2, 0) ELSE 0 END) AS shift
        FROM (SELECT lease, date_part('epoch', clock_timestamp() - started_at) AS age FROM legwork._attempts
              WHERE run = wanted.run AND job = wanted.job FOR NO KEY UPDATE SKIP LOCKED) locked) free
    WHERE a.run = wanted.run AND a.job = wanted.job
    RETURNING a.run, a.job
)
SELECT run, job FROM (TABLE wanted EXCEPT TABLE moved) missed
WHERE EXISTS (SELECT FROM legwork._attempts WHERE run = missed.run AND job = missed.job)
