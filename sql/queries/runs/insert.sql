WITH numbered AS (
    INSERT INTO legwork._run_numbers AS n (project, workflow, latest)
    VALUES (:project, sha256(convert_to(coalesce(:workflow, ''), 'UTF8')), 1)
    ON CONFLICT (project, workflow) DO UPDATE SET latest = n.latest + 1, pruned_run = NULL
    RETURNING latest
)
INSERT INTO legwork._runs (id, project, project_name, dialect, format, name, request, file_hash, priority, rules, uses_groups,
                           approval, sealed, branch, first_feed_position, feed_position, created_at, root,
                           workflow, number, ref, sha, event, actor, parent) OVERRIDING SYSTEM VALUE
SELECT coalesce(:id, nextval('legwork._runs_id_seq')), :project, :project_name, :dialect, :format, :name, :request, :file_hash,
       :priority, :rules, :uses_groups, :approval, :sealed, encode(sha256(convert_to(:branch, 'UTF8')), 'hex'),
       :feed_position, :feed_position, clock_timestamp(), nextval('legwork._job_ids'),
       :workflow, latest, :git_ref, :sha, :event, :actor, :parent
FROM numbered
RETURNING id, project, project_name, dialect, format, priority, rules, approval, root, created_at, feed_position,
    status, error, attempt, sealed, next_node, next_text, last_place, jobs, output_bytes, has_manual, has_batches,
    forecast_fresh, started_at, finished_at, review_at, oldest_offer, parent, number
