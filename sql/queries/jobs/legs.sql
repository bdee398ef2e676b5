SELECT j.* FROM unnest($2) AS wanted, LATERAL (
    SELECT id, run, node, leg, label_set, place, policy, plan_error, scope, status, wait, groups_asked, played, cancel_requested,
           allowed_failure, attempt, retries, bounces, batch, placement, runner, token, reported, exit_code, outputs,
           error, reason, queued_at, started_at, finished_at, placeholder, message
    FROM legwork._jobs WHERE run = $1 AND node = wanted OFFSET 0) j
ORDER BY j.id
