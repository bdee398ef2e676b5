UPDATE legwork._runs
SET feed_position = :feed_position, status = :status, error = :error, attempt = :attempt, sealed = :sealed,
    next_node = :next_node, next_text = :next_text, last_place = :last_place, jobs = :jobs,
    output_bytes = :output_bytes, has_manual = :has_manual, has_batches = :has_batches,
    forecast_fresh = :forecast_fresh, started_at = :started_at, finished_at = :finished_at, review_at = :review_at,
    oldest_offer = :oldest_offer,
    priority = :priority, approval = :approval
WHERE id = :id
