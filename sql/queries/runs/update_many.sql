UPDATE legwork._runs stored
SET feed_position = t.feed_position, status = t.status, error = t.error, attempt = t.attempt, sealed = t.sealed,
    next_node = t.next_node, next_text = t.next_text, last_place = t.last_place, jobs = t.jobs,
    output_bytes = t.output_bytes, has_manual = t.has_manual, has_batches = t.has_batches,
    forecast_fresh = t.forecast_fresh, started_at = t.started_at, finished_at = t.finished_at, review_at = t.review_at,
    oldest_offer = t.oldest_offer, priority = t.priority, approval = t.approval
FROM unnest($1) AS t (
    id bigint, feed_position bigint, status text, error text, attempt int, sealed boolean, next_node int, next_text int,
    last_place float8, jobs int, output_bytes int, has_manual boolean, has_batches boolean, forecast_fresh boolean,
    started_at timestamptz, finished_at timestamptz, review_at timestamptz, oldest_offer timestamptz, priority int, approval text)
WHERE stored.id = ANY (ARRAY[t.id])
