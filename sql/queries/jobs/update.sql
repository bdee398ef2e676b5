UPDATE legwork._jobs
SET scope = $2, status = $3, wait = $4, groups_asked = $5, played = $6, cancel_requested = $7, allowed_failure = $8,
    attempt = $9, retries = $10, bounces = $11, batch = $12, placement = $13, runner = $14, token = $15, reported = $16,
    exit_code = $17, outputs = $18, error = $19, reason = $20, queued_at = $21, started_at = $22, finished_at = $23
WHERE id = $1
