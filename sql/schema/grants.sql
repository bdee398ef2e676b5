CREATE FUNCTION legwork._grant(role regrole, functions text[], views text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    target text;
BEGIN
    IF role IS NULL THEN
        RAISE 'role must not be null' USING ERRCODE = 'null_value_not_allowed';
    END IF;
    EXECUTE format('GRANT USAGE ON SCHEMA legwork TO %s', role);
    -- pg_dump reads an extension's sequences even with --schema-only.
    EXECUTE format('GRANT SELECT ON ALL SEQUENCES IN SCHEMA legwork TO %s', role);
    FOR target IN SELECT 'EXECUTE ON FUNCTION ' || oid::regprocedure FROM pg_proc
                  WHERE pronamespace = 'legwork'::regnamespace AND proname LIKE ANY (functions)
                  UNION ALL SELECT format('SELECT ON legwork.%I', name) FROM unnest(views) AS name LOOP
        EXECUTE format('GRANT %s TO %s', target, role);
    END LOOP;
END $$;

CREATE FUNCTION legwork.grant_observer(role regrole) RETURNS void
LANGUAGE sql AS $$
    SELECT legwork._grant(role, '{events, events_head, why, timeline, graph, check, metrics, offers}',
                          '{runs, jobs, past_attempts, batches, workspaces, demand, runners, projects, owners, label_limits,
                            attempts, usage, durations}')
$$;

CREATE FUNCTION legwork.grant_backend(role regrole) RETURNS void
LANGUAGE sql AS $$
    SELECT legwork.grant_observer(role);
    SELECT legwork._grant(role, '{submit, submit_steps, add_step, seal_run, claim, claim_many, claim_job, heartbeat, complete,
        complete_many, release, submission, next_in_batch, cancel, cancel_job, play, rerun, rerun_job, sweep, prune, configure,
        arm_wakeups, disarm_wakeups, approve, set_priority, configure_owner, limit_label, drain, resume,
        start_child, rename_project, delete_run, delete_project}', '{}')
$$;

CREATE FUNCTION legwork.grant_service(role regrole) RETURNS void
LANGUAGE sql AS $$
    SELECT legwork._grant(role, '{keyed_%, key_kind, key_revocations, revoked_keys, offers, arm_wakeups,
        disarm_wakeups, sweep, metrics, offers_by_dialect, draining_runners, renamed_runners, check_clock}', '{}')
$$;

CREATE FUNCTION legwork.grant_gateway(role regrole) RETURNS void
LANGUAGE sql AS $$
    SELECT legwork._grant(role, '{keyed_claim, keyed_claim_many, keyed_reach, keyed_attempt_folder, heartbeat,
        gateway_heartbeat_many, gateway_complete, release, next_in_batch, installation, token_folder, attempt_folder,
        removed_runs, key_kind, key_revocations, revoked_keys, arm_wakeups, disarm_wakeups, sweep, metrics,
        offers_by_dialect, draining_runners, renamed_runners, check_clock}', '{}')
$$;
