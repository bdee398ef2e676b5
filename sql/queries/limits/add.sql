-- $1 account, $2 how many jobs have started, or below 0 ended. Says whether that made room in a full limit.
UPDATE legwork._accounts
SET running = running + $2, last_full_at = CASE WHEN running >= max_running THEN clock_timestamp() ELSE last_full_at END
WHERE account = $1 AND max_running IS NOT NULL
RETURNING running < max_running AND running - $2 >= max_running
