SELECT j.id, j.run, j.node, j.leg, j.label_set, j.place, j.policy, j.plan_error, j.scope, j.status, j.wait, j.groups_asked, j.played,
       j.cancel_requested, j.allowed_failure, j.attempt, j.retries, j.bounces, j.batch, j.placement, j.runner, j.token,
       j.reported, j.exit_code, j.outputs, j.error, j.reason, j.queued_at, j.started_at, j.finished_at,
       j.placeholder, j.message
FROM legwork._jobs j WHERE j.id = ANY ($1)
