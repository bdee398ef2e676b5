UPDATE legwork._jobs stored
SET scope = t.scope, status = t.status, wait = t.wait, groups_asked = t.groups_asked, played = t.played,
    cancel_requested = t.cancel_requested, allowed_failure = t.allowed_failure, attempt = t.attempt,
    retries = t.retries, bounces = t.bounces, batch = t.batch, placement = t.placement, runner = t.runner,
    token = t.token, reported = t.reported, exit_code = t.exit_code, outputs = t.outputs, error = t.error,
    reason = t.reason, queued_at = t.queued_at, started_at = t.started_at, finished_at = t.finished_at,
    delayed_until = t.delayed_until, message = t.message
FROM unnest($1) AS t (
    id bigint, scope text, status text, wait text, groups_asked int, played boolean, cancel_requested boolean,
    allowed_failure boolean, attempt int, retries int, bounces int, batch bigint, placement text, runner text,
    token text, reported text, exit_code int, outputs text, error text, reason text, queued_at timestamptz,
    started_at timestamptz, finished_at timestamptz, delayed_until timestamptz, message text)
WHERE stored.id = ANY (ARRAY[t.id])
