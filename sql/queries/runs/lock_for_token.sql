-- Like lock.sql, for a run that uses no groups, and only if the token holds an attempt of it.
UPDATE legwork._runs SET feed_position = greatest(feed_position, :feed_position)
WHERE id = :run AND NOT uses_groups
  AND EXISTS (SELECT FROM legwork._attempts WHERE run = :run AND job = :job AND token = :token AND runner = coalesce(:runner, runner))
RETURNING id, project, project_name, dialect, format, priority, rules, approval, root, created_at, feed_position,
    status, error, attempt, sealed, next_node, next_text, last_place, jobs, output_bytes, has_manual, has_batches,
    forecast_fresh, started_at, finished_at, review_at, oldest_offer, parent
