-- $1 account, $2 max_running. Changes a limit that it has, and says whether it has one.
WITH changed AS (
    UPDATE legwork._accounts
    SET max_running = $2, last_full_at = CASE WHEN running >= max_running THEN clock_timestamp() ELSE last_full_at END
    WHERE account = $1 AND max_running IS NOT NULL
)
SELECT max_running IS NOT NULL FROM legwork._accounts WHERE account = $1
