INSERT INTO legwork._accounts AS a (account, kind, name, max_running, running) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (account) DO UPDATE
SET max_running = $4, running = $5, last_full_at = CASE WHEN a.running >= a.max_running THEN clock_timestamp() ELSE a.last_full_at END
