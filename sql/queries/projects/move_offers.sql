-- $1 project, $2 its new owner, $3 this transaction, by which backends find the offers in their new queues.
-- Time behind the old owner's full limit must still not count as waiting; see jobs/timed.sql.
UPDATE legwork._ready o
SET owner = $2, writer = $3, since = greatest(since, (
    SELECT CASE WHEN running >= max_running THEN clock_timestamp() ELSE last_full_at END FROM legwork._accounts WHERE account = o.owner))
WHERE run = ANY (ARRAY(SELECT id FROM legwork._runs WHERE project = $1 AND finished_at IS NULL))
