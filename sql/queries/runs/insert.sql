INSERT INTO legwork._runs (project, project_name, dialect, format, name, request, priority, rules, uses_groups, capped,
                           sealed, turn_step, branch, first_feed_position, feed_position, created_at, root)
VALUES (:project, :project_name, :dialect, :format, :name, :request, :priority, :rules, :uses_groups, :capped,
        :sealed, :turn_step, encode(sha256(convert_to(:branch, 'UTF8')), 'hex'), :feed_position, :feed_position,
        clock_timestamp(), nextval('legwork._job_ids'))
RETURNING id, project, dialect, format, priority, rules, capped, root, created_at, feed_position, status, error, attempt,
    sealed, next_node, next_text, last_turn, turn_step, jobs, output_bytes, has_manual, has_batches, forecast_fresh,
    started_at, finished_at, review_at, oldest_offer
