-- The reference that \df+ and \d+ show.

COMMENT ON FUNCTION legwork.evaluate IS 'The value of a GitHub expression, with or without ${{ }}, over the given contexts.';
COMMENT ON FUNCTION legwork.expand_matrix IS 'The legs of a GitHub strategy mapping (YAML or JSON), in order.';
COMMENT ON FUNCTION legwork.plan IS 'The jobs that submit would create, before any GitHub condition is judged. Stores nothing.';
COMMENT ON FUNCTION legwork.plan_batches IS 'The batch that each piece of a steps spec would run in, with the reason. Stores nothing.';
COMMENT ON FUNCTION legwork.needed_files IS 'The reusable workflows or includes that a file names and the context''s files lack.';
COMMENT ON FUNCTION legwork.version IS 'The version of the loaded library.';

COMMENT ON FUNCTION legwork.submit IS 'Starts a run of a GitHub workflow or a GitLab pipeline, and returns its id. A repeated request gives the same run.';
COMMENT ON FUNCTION legwork.submit_steps IS 'Starts a run of a steps spec, and returns its id. Unless sealed, it stays open for add_step.';
COMMENT ON FUNCTION legwork.add_step IS 'Appends a step to a run that is not sealed.';
COMMENT ON FUNCTION legwork.seal_run IS 'Says that no more steps will come, so that the run can end.';

COMMENT ON FUNCTION legwork.claim IS 'Starts up to max_jobs jobs whose labels the runner has. A repeated request gives the same jobs and tokens.';
COMMENT ON FUNCTION legwork.claim_job IS 'Starts one named job if it is queued, the runner has its labels and every cap has room; else returns no row.';
COMMENT ON FUNCTION legwork.heartbeat IS 'Acknowledges an attempt and renews its lease. Answers continue, cancel or lost.';
COMMENT ON FUNCTION legwork.complete IS 'Records success, failure or cancelled. False if the token is unknown or no longer holds its job.';
COMMENT ON FUNCTION legwork.complete_many IS 'Completes up to 1000 tokens in one transaction, locking their runs in order. One answer for each token.';
COMMENT ON FUNCTION legwork.next_in_batch IS 'Given the token of a completed job: work (with the batch''s next job), wait or done.';

COMMENT ON FUNCTION legwork.cancel IS 'Cancels a run. Running jobs are told to stop, and jobs that ask to run on a cancel still do.';
COMMENT ON FUNCTION legwork.cancel_job IS 'Cancels one job, or rejects one that waits for approval.';
COMMENT ON FUNCTION legwork.play IS 'Approves or starts a manual job, or starts a delayed one early.';
COMMENT ON FUNCTION legwork.rerun IS 'Runs the failed jobs of a run again, or all of them. A full re-run may take new files.';
COMMENT ON FUNCTION legwork.rerun_job IS 'Runs one job again, with the jobs that depend on it.';
COMMENT ON FUNCTION legwork.configure IS 'Sets a project''s cap (0 pauses it, -1 lifts it) and its weight in fair share. NULL leaves a setting as it is.';
COMMENT ON FUNCTION legwork.sweep IS 'Acts on the leases, timeouts and delays that have run out. Returns how many jobs it moved.';
COMMENT ON FUNCTION legwork.prune IS 'Removes up to max_runs runs that finished longer ago than older_than, with their events. Returns how many.';

COMMENT ON FUNCTION legwork.events IS 'Changes of state after a cursor, in order. NULL starts at the oldest one kept.';
COMMENT ON FUNCTION legwork.why IS 'One sentence: what a job waits for, or why it ended as it did.';
COMMENT ON FUNCTION legwork.timeline IS 'A bar chart of the waiting and running time of a run''s jobs, with the critical path marked.';
COMMENT ON FUNCTION legwork.graph IS 'A run as a Mermaid flowchart.';
COMMENT ON FUNCTION legwork.check IS 'Each broken invariant in stored state. No rows means that all is well.';
COMMENT ON FUNCTION legwork.metrics IS 'Totals over all projects: jobs startable, held back and running, the oldest wait, and leases lost.';
COMMENT ON FUNCTION legwork.offers IS 'The projects and label sets that have jobs on offer, counted up to 100. Its cost does not grow with the backlog.';
COMMENT ON FUNCTION legwork.arm_wakeups IS 'Makes new work send NOTIFY legwork until this session disarms or ends. False means try again.';
COMMENT ON FUNCTION legwork.disarm_wakeups IS 'Undoes arm_wakeups, so that commits no longer queue for NOTIFY.';
COMMENT ON FUNCTION legwork.new_epoch IS 'Puts later events after all stored ones. A failover or a restore does that by itself.';

COMMENT ON FUNCTION legwork.add_runner IS 'Makes a key for a runner with these labels, for some projects or all. Returns the secret, which is shown once.';
COMMENT ON FUNCTION legwork.add_client IS 'Makes a key that submits and reads runs, for some projects or all. Returns the secret, which is shown once.';
COMMENT ON FUNCTION legwork.revoke_key IS 'Revokes a key at once, long polls included.';
COMMENT ON FUNCTION legwork.grant_observer IS 'Lets a role read the views, events and explanations.';
COMMENT ON FUNCTION legwork.grant_backend IS 'Lets a role do all that a CI backend does, in every project. It cannot make keys.';
COMMENT ON FUNCTION legwork.grant_service IS 'Lets a role run legwork serve: it can do only what a presented key allows, and sweep.';

COMMENT ON FUNCTION legwork.key_kind IS 'For the service: runner or client, or NULL for a secret that is unknown or revoked.';
COMMENT ON FUNCTION legwork.key_revocations IS 'For the service: how many keys have been revoked, so that it notices another.';
COMMENT ON FUNCTION legwork.revoked_keys IS 'For the service: the places, from 1, of the secrets that are unknown or revoked.';
COMMENT ON FUNCTION legwork.keyed_runner IS 'For the service: the name, labels and projects of a runner''s key.';
COMMENT ON FUNCTION legwork.keyed_claim IS 'For the service: claim, as the key''s runner.';
COMMENT ON FUNCTION legwork.keyed_claim_job IS 'For the service: claim_job, as the key''s runner. It raises the reason for a refusal.';
COMMENT ON FUNCTION legwork.keyed_heartbeat IS 'For the service: heartbeat, for the key''s own tokens.';
COMMENT ON FUNCTION legwork.keyed_complete IS 'For the service: many runners'' completions in one transaction, each with its own answer.';
COMMENT ON FUNCTION legwork.keyed_next IS 'For the service: next_in_batch, for the key''s own tokens.';
COMMENT ON FUNCTION legwork.keyed_run IS 'For the service: a run and its jobs as JSON, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_submit IS 'For the service: submit, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_submit_steps IS 'For the service: submit_steps, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_add_step IS 'For the service: add_step, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_seal_run IS 'For the service: seal_run, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_cancel IS 'For the service: cancel, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_cancel_job IS 'For the service: cancel_job, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_play IS 'For the service: play, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_rerun IS 'For the service: rerun, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_rerun_job IS 'For the service: rerun_job, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_events IS 'For the service: events, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_demand IS 'For the service: demand, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_why IS 'For the service: why, within the key''s projects.';
COMMENT ON FUNCTION legwork.keyed_timeline IS 'For the service: timeline, within the key''s projects.';

COMMENT ON VIEW legwork.runs IS 'One row for each submission.';
COMMENT ON COLUMN legwork.runs.id IS 'The run.';
COMMENT ON COLUMN legwork.runs.project IS 'The project that it was submitted to.';
COMMENT ON COLUMN legwork.runs.dialect IS 'github, gitlab or steps.';
COMMENT ON COLUMN legwork.runs.name IS 'The name that its file gives, if any.';
COMMENT ON COLUMN legwork.runs.status IS 'queued until a job starts, running, manual while only a person can move it, then success, failure, cancelled or skipped.';
COMMENT ON COLUMN legwork.runs.created_at IS 'When it was submitted.';
COMMENT ON COLUMN legwork.runs.started_at IS 'When its first job was claimed.';
COMMENT ON COLUMN legwork.runs.finished_at IS 'When it ended.';
COMMENT ON COLUMN legwork.runs.attempt IS '1, and one more for each re-run.';
COMMENT ON COLUMN legwork.runs.priority IS 'Higher goes first, ahead of fair share.';
COMMENT ON COLUMN legwork.runs.request IS 'The key that makes its submission safe to repeat.';
COMMENT ON COLUMN legwork.runs.sealed IS 'False while steps may still be added.';
COMMENT ON COLUMN legwork.runs.error IS 'Why the run as a whole failed or was replaced.';

COMMENT ON VIEW legwork.jobs IS 'One row for each thing that a runner can claim: a plain job, a matrix leg or a piece of a step.';
COMMENT ON COLUMN legwork.jobs.id IS 'The job. Ids rise in leg order.';
COMMENT ON COLUMN legwork.jobs.run IS 'Its run.';
COMMENT ON COLUMN legwork.jobs.project IS 'Its run''s project.';
COMMENT ON COLUMN legwork.jobs.key IS 'The job as the file writes it. The legs of a matrix share one.';
COMMENT ON COLUMN legwork.jobs.name IS 'The name that the forge would show.';
COMMENT ON COLUMN legwork.jobs.leg IS 'Its place in its matrix, from 1.';
COMMENT ON COLUMN legwork.jobs.status IS 'blocked, queued, manual, running, then success, failure, cancelled or skipped.';
COMMENT ON COLUMN legwork.jobs.matrix IS 'Its combination of the matrix, if there is one.';
COMMENT ON COLUMN legwork.jobs.labels IS 'What a runner must have to claim it, in any letter case.';
COMMENT ON COLUMN legwork.jobs.outputs IS 'What its runner reported.';
COMMENT ON COLUMN legwork.jobs.error IS 'Why legwork itself failed or replaced it.';
COMMENT ON COLUMN legwork.jobs.allowed_failure IS 'It failed, but counts as a success.';
COMMENT ON COLUMN legwork.jobs.cancel_requested IS 'It was told to stop while it ran.';
COMMENT ON COLUMN legwork.jobs.attempt IS 'How many times it has been claimed.';
COMMENT ON COLUMN legwork.jobs.runner IS 'The runner of its latest attempt.';
COMMENT ON COLUMN legwork.jobs.batch IS 'The batch that it runs in, if any.';
COMMENT ON COLUMN legwork.jobs.queued_at IS 'When it last became queued, manual or delayed.';
COMMENT ON COLUMN legwork.jobs.started_at IS 'When its latest attempt was claimed.';
COMMENT ON COLUMN legwork.jobs.finished_at IS 'When it ended.';
COMMENT ON COLUMN legwork.jobs.reason IS 'Why it was skipped or cancelled, or why a piece is in its batch.';
COMMENT ON COLUMN legwork.jobs.exit_code IS 'What its runner reported.';
COMMENT ON COLUMN legwork.jobs.lease_until IS 'When the running attempt is lost, unless a heartbeat comes.';

COMMENT ON VIEW legwork.past_attempts IS 'Attempts that a retry or a re-run has replaced.';
COMMENT ON COLUMN legwork.past_attempts.job IS 'The job. It is no longer in jobs if its matrix was expanded again.';
COMMENT ON COLUMN legwork.past_attempts.run IS 'Its run.';
COMMENT ON COLUMN legwork.past_attempts.project IS 'Its run''s project.';
COMMENT ON COLUMN legwork.past_attempts.run_attempt IS 'The run''s attempt at the time.';
COMMENT ON COLUMN legwork.past_attempts.attempt IS 'The job''s attempt.';
COMMENT ON COLUMN legwork.past_attempts.key IS 'The job as the file writes it.';
COMMENT ON COLUMN legwork.past_attempts.name IS 'The job''s name.';
COMMENT ON COLUMN legwork.past_attempts.matrix IS 'Its combination of the matrix, if there was one.';
COMMENT ON COLUMN legwork.past_attempts.status IS 'How the attempt ended.';
COMMENT ON COLUMN legwork.past_attempts.outputs IS 'What its runner reported.';
COMMENT ON COLUMN legwork.past_attempts.error IS 'Why legwork itself ended it.';
COMMENT ON COLUMN legwork.past_attempts.exit_code IS 'What its runner reported.';
COMMENT ON COLUMN legwork.past_attempts.runner IS 'Who claimed it.';
COMMENT ON COLUMN legwork.past_attempts.batch IS 'The batch that it ran in, if any.';
COMMENT ON COLUMN legwork.past_attempts.started_at IS 'When it was claimed.';
COMMENT ON COLUMN legwork.past_attempts.finished_at IS 'When it ended.';

COMMENT ON VIEW legwork.batches IS 'One row for each runner''s hold on several jobs in a row.';
COMMENT ON COLUMN legwork.batches.id IS 'The batch.';
COMMENT ON COLUMN legwork.batches.run IS 'Its run.';
COMMENT ON COLUMN legwork.batches.runner IS 'Who claimed its first job.';
COMMENT ON COLUMN legwork.batches.status IS 'queued, running, waiting between jobs, or closed.';
COMMENT ON COLUMN legwork.batches.jobs IS 'How many jobs it has been given.';
COMMENT ON COLUMN legwork.batches.workspaces IS 'How many workspaces count against its cap; 0 for packed legs.';

COMMENT ON VIEW legwork.demand IS 'Queued and running jobs by project and label set, for autoscalers.';
COMMENT ON COLUMN legwork.demand.project IS 'The project.';
COMMENT ON COLUMN legwork.demand.labels IS 'What a runner must have, in lower case.';
COMMENT ON COLUMN legwork.demand.startable IS 'Jobs that could start now, within every cap.';
COMMENT ON COLUMN legwork.demand.held_back IS 'Queued jobs that a cap, a concurrency group or a batch holds back.';
COMMENT ON COLUMN legwork.demand.running IS 'Jobs that run now.';
COMMENT ON COLUMN legwork.demand.oldest_wait IS 'How long the oldest queued job has waited.';
COMMENT ON COLUMN legwork.demand.claimable IS 'Jobs that runners of this label set could start now, if no other runner took their slots.';

COMMENT ON VIEW legwork.runners IS 'Runners that have asked for work.';
COMMENT ON COLUMN legwork.runners.name IS 'The runner.';
COMMENT ON COLUMN legwork.runners.labels IS 'Its labels when it last asked, in lower case.';
COMMENT ON COLUMN legwork.runners.projects IS 'The projects that it asked for; NULL is all.';
COMMENT ON COLUMN legwork.runners.seen_at IS 'When it last asked, to the half minute.';
COMMENT ON COLUMN legwork.runners.jobs IS 'The jobs that it holds now.';

COMMENT ON VIEW legwork.projects IS 'Each project''s settings; see configure.';
COMMENT ON COLUMN legwork.projects.name IS 'The project.';
COMMENT ON COLUMN legwork.projects.weight IS 'Its share of the claims while several projects wait.';
COMMENT ON COLUMN legwork.projects.max_running IS 'The most jobs that may run at once; NULL is no cap.';

COMMENT ON VIEW legwork.keys IS 'The keys of runners and clients, without their secrets.';
COMMENT ON COLUMN legwork.keys.name IS 'The runner or client.';
COMMENT ON COLUMN legwork.keys.kind IS 'runner or client.';
COMMENT ON COLUMN legwork.keys.labels IS 'A runner''s labels.';
COMMENT ON COLUMN legwork.keys.projects IS 'The projects that it may serve or see; NULL is all.';
COMMENT ON COLUMN legwork.keys.created_at IS 'When it was made.';
COMMENT ON COLUMN legwork.keys.revoked_at IS 'When it was revoked.';

COMMENT ON TYPE legwork.claimed IS 'A job, as it is handed to a runner.';
COMMENT ON COLUMN legwork.claimed.job IS 'The job.';
COMMENT ON COLUMN legwork.claimed.token IS 'The proof of this attempt, for heartbeat, complete and next_in_batch.';
COMMENT ON COLUMN legwork.claimed.attempt IS 'How many times the job has been claimed, this time included.';
COMMENT ON COLUMN legwork.claimed.run IS 'Its run.';
COMMENT ON COLUMN legwork.claimed.project IS 'Its run''s project.';
COMMENT ON COLUMN legwork.claimed.key IS 'The job as the file writes it.';
COMMENT ON COLUMN legwork.claimed.name IS 'The job''s name.';
COMMENT ON COLUMN legwork.claimed.batch IS 'If set, ask next_in_batch after completing.';
COMMENT ON COLUMN legwork.claimed.lease_until IS 'When the attempt is lost, unless a heartbeat comes; NULL with no lease.';
COMMENT ON COLUMN legwork.claimed.payload IS 'All that a runner needs: the definition, matrix, needs, variables and context.';
COMMENT ON COLUMN legwork.claimed.waited IS 'How long the job was queued.';
