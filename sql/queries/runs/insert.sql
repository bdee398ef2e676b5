INSERT INTO legwork._runs (project, project_name, dialect, format, name, request, priority, rules, uses_groups, approval,
                           sealed, branch, first_feed_position, feed_position, created_at, root)
VALUES (:project, :project_name, :dialect, :format, :name, :request, :priority, :rules, :uses_groups, :approval,
        :sealed, encode(sha256(convert_to(:branch, 'UTF8')), 'hex'), :feed_position, :feed_position,
        clock_timestamp(), nextval('legwork._job_ids'))
RETURNING id, project, project_name, dialect, format, priority, rules, approval, root, created_at, feed_position,
    status, error, attempt, sealed, next_node, next_text, last_place, jobs, output_bytes, has_manual, has_batches,
    forecast_fresh, started_at, finished_at, review_at, oldest_offer
