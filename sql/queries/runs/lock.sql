-- $1 runs, which the index gives in order, $2 this transaction's feed position, $3 whether the project's lock is held.
-- An update and not just a lock: above READ COMMITTED, a rival with an older snapshot must fail.
UPDATE legwork._runs SET feed_position = greatest(feed_position, $2) WHERE id = ANY ($1) AND ($3 OR NOT uses_groups)
RETURNING id, project, project_name, dialect, format, priority, rules, approval, root, created_at, feed_position,
    status, error, attempt, sealed, next_node, next_text, last_place, jobs, output_bytes, has_manual, has_batches,
    forecast_fresh, started_at, finished_at, review_at, oldest_offer, parent
