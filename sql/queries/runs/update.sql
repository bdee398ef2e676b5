UPDATE legwork._runs
SET feed_position = $2, status = $3, error = $4, attempt = $5, sealed = $6, next_node = $7, next_text = $8, last_turn = $9,
    jobs = $10, output_bytes = $11, has_manual = $12, has_batches = $13, forecast_fresh = $14, started_at = $15,
    finished_at = $16, review_at = $17, oldest_offer = $18
WHERE id = $1
