UPDATE legwork._jobs
SET scope = :scope, status = :status, wait = :wait, groups_asked = :groups_asked, played = :played,
    cancel_requested = :cancel_requested, allowed_failure = :allowed_failure, attempt = :attempt,
    retries = :retries, bounces = :bounces, batch = :batch, placement = :placement, runner = :runner,
    token = :token, reported = :reported, exit_code = :exit_code, outputs = :outputs, error = :error,
    reason = :reason, queued_at = :queued_at, started_at = :started_at, finished_at = :finished_at,
    delayed_until = :delayed_until, message = :message
WHERE id = :id
