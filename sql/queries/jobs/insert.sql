INSERT INTO legwork._jobs (
    id, scope, status, wait, groups_asked, played, cancel_requested, allowed_failure, attempt, retries, bounces, batch,
    placement, runner, token, reported, exit_code, outputs, error, reason, queued_at, started_at, finished_at,
    run, node, leg, label_set, place, policy, plan_error, name, matrix, labels, data, delayed_until, placeholder, message,
    environment, stage, stage_index, needs, step)
SELECT * FROM unnest($1) AS j (
    id bigint, scope text, status text, wait text, groups_asked int, played boolean, cancel_requested boolean,
    allowed_failure boolean, attempt int, retries int, bounces int, batch bigint, placement text, runner text,
    token text, reported text, exit_code int, outputs text, error text, reason text, queued_at timestamptz,
    started_at timestamptz, finished_at timestamptz, run bigint, node int, leg int, label_set bigint, place float8,
    policy text, plan_error text, name text, matrix text, labels text[], data text, delayed_until timestamptz,
    placeholder boolean, message text, environment text, stage text, stage_index int, needs int[], step int)
