-- Tables are private, as is everything whose name starts with an underscore. They have no foreign
-- keys or triggers: those cost every claim, and get in the way of a restore. check() stands in.

DO $$
BEGIN
    IF pg_catalog.getdatabaseencoding() <> 'UTF8' THEN
        RAISE 'legwork needs a UTF8 database, and this one is %', pg_catalog.getdatabaseencoding()
            USING ERRCODE = 'feature_not_supported';
    END IF;
    -- CREATE EXTENSION adopts a schema of this name whoever made it, and its owner could swap objects.
    IF NOT (SELECT r.rolsuper FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner
            WHERE n.nspname = 'legwork') THEN
        RAISE 'the schema legwork exists and is not owned by a superuser; drop it first'
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END $$;

CREATE TYPE legwork.claimed AS (
    job bigint, token text, attempt int, run bigint, project text, key text, name text,
    batch bigint, lease_until timestamptz, payload json, waited interval
);

CREATE SEQUENCE legwork._job_ids;
CREATE SEQUENCE legwork._batch_ids;
CREATE SEQUENCE legwork._leases_lost;
-- The feed's epoch and the cluster it began on. A sequence, because no snapshot may see an old value.
CREATE SEQUENCE legwork._epoch MINVALUE 0;
-- The timeline that it began on.
CREATE SEQUENCE legwork._epoch_timeline;
-- Laid out as a feed position: the oldest epoch that could have open writers then, and the next transaction id.
CREATE SEQUENCE legwork._epoch_handover MINVALUE 0;

-- The server whose clock the stored times were read from; see extension/src/clock.rs.
CREATE TABLE legwork._clock (
    lead bigint NOT NULL,
    writable_since timestamptz
);
ALTER TABLE legwork._clock REPLICA IDENTITY FULL;

-- The row that submit, approve, configure, renames and deletes lock first. Completions never touch it.
CREATE TABLE legwork._projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    reorder boolean NOT NULL DEFAULT true
) WITH (fillfactor = 50);
CREATE INDEX _projects_by_owner ON legwork._projects (pg_catalog.split_part(name, '/', 1));

-- Written before any run of the project that has concurrency groups or locks on workspaces is locked.
CREATE TABLE legwork._project_locks (
    project bigint PRIMARY KEY
) WITH (fillfactor = 50);

-- The labels, owners and projects that have, or once had, a limit or a weight. A project's account is
-- its id, and the others are hashes below 0. `running` is counted only while there is a limit, and may
-- exceed one that was just lowered. Each backend keeps a copy of who has limits and weights.
CREATE TABLE legwork._accounts (
    account bigint PRIMARY KEY,
    last_full_at timestamptz,
    max_running int,
    running int NOT NULL CONSTRAINT running_is_counted CHECK (running >= 0),
    weight int,
    kind text NOT NULL,
    name text NOT NULL
) WITH (fillfactor = 50);

-- Runners that get no new job.
CREATE TABLE legwork._draining (
    runner text PRIMARY KEY
);

CREATE TABLE legwork._runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project bigint NOT NULL,
    root bigint NOT NULL,
    first_feed_position bigint NOT NULL,
    feed_position bigint NOT NULL,
    last_place float8 NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL,
    priority int NOT NULL,
    attempt int NOT NULL DEFAULT 1,
    next_node int NOT NULL DEFAULT 0,
    next_text int NOT NULL DEFAULT 2,
    jobs int NOT NULL DEFAULT 0,
    output_bytes int NOT NULL DEFAULT 0,
    uses_groups boolean NOT NULL,
    sealed boolean NOT NULL,
    has_manual boolean NOT NULL DEFAULT false,
    has_batches boolean NOT NULL DEFAULT false,
    forecast_fresh boolean NOT NULL DEFAULT false,
    started_at timestamptz,
    finished_at timestamptz,
    review_at timestamptz,
    oldest_offer timestamptz,
    -- Never `running`: claims do not write runs, so the view derives that.
    status text NOT NULL DEFAULT 'queued',
    project_name text NOT NULL,
    dialect text NOT NULL,
    rules text NOT NULL,
    name text,
    request text,
    error text,
    -- A hash of the branch, for as long as a newer run could change this one.
    branch text,
    -- How its texts are laid out. 0.1.0 wrote format 1.
    format int NOT NULL,
    -- `awaited` while it is held, and then `given` until a re-run.
    approval text,
    number bigint NOT NULL,
    -- The job that started it.
    parent bigint,
    -- Kept with a `request`, to notice that it comes again with another file.
    file_hash bigint,
    workflow text,
    ref text,
    sha text,
    event text,
    actor text,
    -- Its `finished_at` when history last counted it.
    counted_end timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 70);
CREATE UNIQUE INDEX _runs_by_request ON legwork._runs (project, request) WHERE request IS NOT NULL;
-- Always true, the condition keeps a plan made on an empty table from walking this index to find an id.
CREATE INDEX _runs_by_project ON legwork._runs (project_name, id) WHERE project_name IS NOT NULL;
CREATE INDEX _runs_unfinished ON legwork._runs (project, branch) WHERE finished_at IS NULL;
-- For the views. The second condition is always true, and keeps other queries off this index.
CREATE INDEX _runs_unfinished_by_id ON legwork._runs (id) WHERE finished_at IS NULL AND root > 0;
CREATE INDEX _runs_finished ON legwork._runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX _runs_uncounted ON legwork._runs (counted_end, id) WHERE finished_at <> counted_end;
CREATE INDEX _runs_to_review ON legwork._runs (review_at) WHERE review_at IS NOT NULL;

-- The latest run number of each workflow, written under the project's row. Runs with no workflow count under ''.
-- Once that latest run is pruned, `pruned_run` is its id, by which prune finds the rows that were idle longest.
CREATE TABLE legwork._run_numbers (
    project bigint NOT NULL,
    latest bigint NOT NULL,
    pruned_run bigint,
    -- The name's SHA-256, since the row outlives a run that is deleted.
    workflow bytea NOT NULL,
    PRIMARY KEY (project, workflow)
) WITH (fillfactor = 50);
CREATE INDEX _run_numbers_pruned ON legwork._run_numbers (project, pruned_run) WHERE pruned_run IS NOT NULL;

-- What was submitted, as it was given. Only submission() reads it. Runs of format 1 have no row.
CREATE TABLE legwork._submissions (
    run bigint PRIMARY KEY,
    workflow text NOT NULL,
    context text NOT NULL
);

-- What front ends wrote for themselves: 0 is the context, 1 the files, the rest scopes and definitions.
-- Below 0 are the engine's forecasts for steps.
CREATE TABLE legwork._texts (
    run bigint NOT NULL,
    id int NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (run, id)
);

CREATE TABLE legwork._nodes (
    run bigint NOT NULL,
    caller bigint NOT NULL,
    id int NOT NULL,
    scope_text int NOT NULL,
    waits_left int NOT NULL,
    open_legs int NOT NULL,
    cap int NOT NULL,
    active int NOT NULL,
    throttled int NOT NULL,
    skips_early boolean NOT NULL,
    outlives_cancel boolean NOT NULL,
    late boolean NOT NULL,
    unexpanded boolean NOT NULL,
    any_unsuccessful boolean NOT NULL,
    any_failed boolean NOT NULL,
    has_outputs boolean NOT NULL,
    fail_fast boolean NOT NULL,
    definition int,
    phase text NOT NULL,
    combined text,
    result text NOT NULL,
    slots text NOT NULL,
    key text NOT NULL,
    waits_for int[] NOT NULL,
    dependents int[] NOT NULL,
    reads int[] NOT NULL,
    outputs text,
    -- For a node that waits only for its caller: the node whose needs its jobs show.
    needs_of int,
    -- The longest path that was expected to follow it. Null if its legs stay as written.
    seconds_after float8,
    PRIMARY KEY (run, id),
    CONSTRAINT max_parallel_holds CHECK (active <= cap)
) WITH (fillfactor = 70);
-- Merged outputs may have 50 MiB, and compressing them would take one more copy in memory.
ALTER TABLE legwork._nodes ALTER outputs SET STORAGE EXTERNAL;

-- Jobs, and callers (`scope` is set), which are not listed. A running job is `queued` here and has a
-- row in _attempts. No index holds a column that a completion changes, so its update stays on its page.
CREATE TABLE legwork._jobs (
    id bigint PRIMARY KEY,
    run bigint NOT NULL,
    label_set bigint NOT NULL,
    place float8 NOT NULL,
    leg int NOT NULL,
    groups_asked int NOT NULL,
    attempt int NOT NULL,
    retries int NOT NULL,
    bounces int NOT NULL,
    played boolean NOT NULL,
    cancel_requested boolean NOT NULL,
    allowed_failure boolean NOT NULL,
    node int,
    policy text NOT NULL,
    name text NOT NULL,
    matrix text,
    labels text[] NOT NULL,
    data text NOT NULL,
    plan_error text,
    scope text,
    status text NOT NULL,
    wait text NOT NULL,
    batch bigint,
    placement text,
    runner text,
    token text,
    reported text,
    exit_code int,
    outputs text,
    error text,
    reason text,
    queued_at timestamptz,
    started_at timestamptz,
    finished_at timestamptz,
    -- Set only while the job is delayed.
    delayed_until timestamptz,
    placeholder boolean NOT NULL,
    message text,
    environment text,
    stage text,
    stage_index int,
    -- Only with a stage: a node of each key that it needs, or null if it waits for the earlier stages.
    needs int[],
    -- For a piece, and for the placeholder of a step.
    step int
) WITH (fillfactor = 70);
CREATE INDEX _jobs_by_node ON legwork._jobs (run, node);
CREATE INDEX _jobs_delayed ON legwork._jobs (run, delayed_until) WHERE delayed_until IS NOT NULL;

-- Sets of labels, in lower case, each filed under one of its labels. There is no unique key, so
-- that two submissions never wait for each other here; a repeated row is harmless.
CREATE TABLE legwork._label_sets (
    label_set bigint NOT NULL,
    anchor bigint NOT NULL,
    labels text[] NOT NULL,
    accounts bigint[] NOT NULL
);
CREATE INDEX _label_sets_by_label_set ON legwork._label_sets (label_set);
CREATE INDEX _label_sets_by_anchor ON legwork._label_sets (anchor);
-- Under a publication, Postgres refuses to change a table that has neither a primary key nor this.
ALTER TABLE legwork._label_sets REPLICA IDENTITY FULL;

-- A queued job's ticket is in exactly one of the next three tables.

-- Throttled by max-parallel.
CREATE TABLE legwork._throttled (
    run bigint NOT NULL,
    job bigint NOT NULL,
    label_set bigint NOT NULL,
    place float8 NOT NULL,
    node int NOT NULL,
    -- Its node's legs differ in labels, so they come on offer label set by label set.
    mixed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run, node, place, job)
);
CREATE INDEX _throttled_by_label_set ON legwork._throttled (run, node, label_set, place, job) WHERE mixed;

-- On offer. A claim that deletes a row may start its job, if its limits have room. For a `mixed` row it
-- must also take a slot from the node's counter.
CREATE TABLE legwork._ready (
    run bigint NOT NULL,
    job bigint NOT NULL,
    project bigint NOT NULL,
    label_set bigint NOT NULL,
    place float8 NOT NULL,
    since timestamptz NOT NULL,
    -- The transaction that made the offer, by which a backend finds what is new since its last claim.
    writer bigint NOT NULL,
    node int NOT NULL,
    -- The complement of the run's priority, so that every index column rises.
    rank int NOT NULL,
    mixed boolean NOT NULL,
    owner bigint NOT NULL,
    dialect text COLLATE "C" NOT NULL,
    PRIMARY KEY (run, node, job)
);
-- The condition is there for the same reason as that of _runs_by_project.
CREATE INDEX _ready_by_queue ON legwork._ready (label_set, project, dialect, mixed, rank, run, place, job) WHERE project IS NOT NULL;
CREATE INDEX _ready_by_writer ON legwork._ready (writer);

-- Running. Heartbeats change no indexed column.
CREATE TABLE legwork._attempts (
    run bigint NOT NULL,
    job bigint NOT NULL,
    feed_position bigint NOT NULL,
    started_at timestamptz NOT NULL,
    number int NOT NULL,
    -- Its place among the jobs of its claim.
    ordinal int NOT NULL,
    acknowledged boolean NOT NULL DEFAULT false,
    cancel boolean NOT NULL DEFAULT false,
    batch bigint,
    lease float8,
    lease_until timestamptz,
    deadline timestamptz,
    token text NOT NULL,
    runner text NOT NULL,
    request text,
    -- Set if the claim could not read the job back. No runner got it, and the next sweep fails it.
    damage text,
    -- For fair share and limits, with the transaction that claimed it.
    label_set bigint NOT NULL,
    project bigint NOT NULL,
    owner bigint NOT NULL,
    writer bigint NOT NULL,
    PRIMARY KEY (run, job)
) WITH (fillfactor = 70);
CREATE INDEX _attempts_by_label_set ON legwork._attempts (label_set, writer);
CREATE UNIQUE INDEX _attempts_by_request ON legwork._attempts (runner, request, ordinal) WHERE request IS NOT NULL;

-- Attempts that a retry or a re-run has replaced.
CREATE TABLE legwork._past_attempts (
    run bigint NOT NULL,
    job bigint NOT NULL,
    run_attempt int NOT NULL,
    attempt int NOT NULL,
    key text NOT NULL,
    name text NOT NULL,
    matrix text,
    status text NOT NULL,
    batch bigint,
    runner text,
    token text,
    reported text,
    exit_code int,
    outputs text,
    error text,
    started_at timestamptz,
    finished_at timestamptz,
    message text,
    queued_at timestamptz,
    labels text[],
    label_set bigint
);
CREATE INDEX _past_attempts_by_job ON legwork._past_attempts (run, job);
ALTER TABLE legwork._past_attempts REPLICA IDENTITY FULL;

-- For each job of a run that history has counted, the latest attempt that it counted.
CREATE TABLE legwork._counted_attempts (
    run bigint PRIMARY KEY,
    jobs bigint[] NOT NULL,
    attempts int[] NOT NULL
);

CREATE TABLE legwork._usage (
    project bigint NOT NULL,
    labels_hash bigint NOT NULL,
    attempts bigint NOT NULL,
    seconds float8 NOT NULL,
    day date NOT NULL,
    labels text[] NOT NULL,
    PRIMARY KEY (project, day, labels_hash)
) WITH (fillfactor = 70);
CREATE INDEX _usage_by_age ON legwork._usage (day);

-- How long each job takes. A row without a name is for all the legs of a late node, under the hash of its key.
CREATE TABLE legwork._durations (
    project bigint NOT NULL,
    workflow_hash bigint NOT NULL,
    name_hash bigint NOT NULL,
    -- The median of `recent`.
    seconds float8 NOT NULL,
    samples bigint NOT NULL,
    -- A day and not a time, so that most updates change no index.
    used_on date NOT NULL,
    -- The seconds that it took in its latest runs, oldest first, and those runs.
    recent float8[] NOT NULL,
    runs bigint[] NOT NULL,
    workflow text,
    name text,
    PRIMARY KEY (project, workflow_hash, name_hash)
) WITH (fillfactor = 70);
CREATE INDEX _durations_by_age ON legwork._durations (used_on);

-- The runs that jobs have started. A row goes with `parent_run`, and may outlive `run`.
CREATE TABLE legwork._children (
    run bigint PRIMARY KEY,
    project bigint NOT NULL,
    parent_run bigint NOT NULL,
    job bigint NOT NULL,
    -- The run at the top of the tree.
    family bigint NOT NULL,
    -- Both runs are of one project.
    is_nested boolean NOT NULL,
    follow text NOT NULL,
    token text NOT NULL,
    runner text NOT NULL
);
CREATE INDEX _children_by_parent ON legwork._children (parent_run, job);
CREATE INDEX _children_by_family ON legwork._children (family);

-- A child may not lock a run of another project, so it leaves a row here for the next sweep.
CREATE TABLE legwork._child_news (
    parent_run bigint NOT NULL,
    job bigint NOT NULL,
    is_reopened boolean NOT NULL
);
CREATE INDEX _child_news_by_parent ON legwork._child_news (parent_run);
ALTER TABLE legwork._child_news REPLICA IDENTITY FULL;

-- Who has joined each concurrency group. The first holds it, and the others are pending.
CREATE TABLE legwork._group_waiters (
    project bigint NOT NULL,
    place bigint GENERATED ALWAYS AS IDENTITY,
    run bigint NOT NULL,
    job bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    PRIMARY KEY (project, name, place)
);
CREATE INDEX _group_waiters_by_job ON legwork._group_waiters (run, job);

-- The jobs that will need a group which goes by the order of runs. One that gets it moves to _group_waiters.
CREATE TABLE legwork._upcoming_jobs (
    job bigint PRIMARY KEY,
    run bigint NOT NULL,
    project bigint NOT NULL,
    -- The run's id, negated if the newest run goes first.
    rank bigint NOT NULL,
    is_ready boolean NOT NULL,
    name text COLLATE "C" NOT NULL
);
CREATE INDEX _upcoming_jobs_in_order ON legwork._upcoming_jobs (project, name, rank, is_ready DESC, job);
CREATE INDEX _upcoming_jobs_by_run ON legwork._upcoming_jobs (run, is_ready);

-- The line of pieces for each workspace, which is a hash of its dir and name. A piece holds its locks
-- when it is first in all of its lines.
CREATE TABLE legwork._locks (
    project bigint NOT NULL,
    workspace bigint NOT NULL,
    place bigint NOT NULL,
    run bigint NOT NULL,
    job bigint NOT NULL,
    is_first boolean NOT NULL,
    PRIMARY KEY (project, workspace, place)
);
CREATE INDEX _locks_by_job ON legwork._locks (run, is_first, job);

-- What pieces have reported on their workspaces. `ordinal` is the workspace's place in its piece.
CREATE TABLE legwork._results (
    run bigint NOT NULL,
    workspace bigint NOT NULL,
    job bigint NOT NULL,
    step int NOT NULL,
    ordinal int NOT NULL,
    result text NOT NULL,
    outputs text,
    PRIMARY KEY (run, workspace, step)
);
CREATE INDEX _results_by_job ON legwork._results (job, ordinal);

CREATE TABLE legwork._batches (
    id bigint PRIMARY KEY,
    run bigint NOT NULL,
    node int NOT NULL,
    jobs int NOT NULL,
    closed boolean NOT NULL,
    expected boolean NOT NULL,
    load text,
    runner text,
    lease float8,
    last_job bigint,
    reserved bigint,
    idle_since timestamptz,
    expires_at timestamptz,
    workspaces int NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX _batches_by_run ON legwork._batches (run, closed);

-- The feed is read in (feed position, id) order. A feed position is the epoch and the writer's transaction id, or a
-- later one if the run already has such an event, so a run's events stand in the order they happened.
CREATE TABLE legwork._events (
    feed_position bigint NOT NULL,
    -- The low 20 bits are random.
    id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT BY 1048576),
    at timestamptz NOT NULL,
    project bigint NOT NULL,
    run bigint NOT NULL,
    job bigint,
    attempt int NOT NULL,
    change text NOT NULL,
    detail text,
    -- As the job was then. Null in a run's event, and in those that 0.1.0 wrote unless known to be true.
    placeholder boolean,
    allowed_failure boolean,
    -- Who was told to stop. In the event of a claim, the runner is the `detail`.
    runner text,
    PRIMARY KEY (feed_position, id)
);
CREATE INDEX _events_by_project ON legwork._events (project, feed_position, id);

-- What a job was called in its events before `until`. Expanding a matrix renames and removes jobs.
CREATE TABLE legwork._former_names (
    run bigint NOT NULL,
    job bigint NOT NULL,
    until bigint NOT NULL,
    key text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (run, job, until)
);

-- The last event of a project that one prune removed, kept until a later prune reaches as far.
CREATE TABLE legwork._horizons (
    -- Rises in the order of commits.
    serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project bigint NOT NULL,
    feed_position bigint NOT NULL,
    id bigint NOT NULL
);
CREATE INDEX _horizons_by_project ON legwork._horizons (project);
CREATE INDEX _horizons_in_order ON legwork._horizons (feed_position, id);

-- A run that was deleted, until prune removes its one remaining event.
CREATE TABLE legwork._deleted_runs (
    run bigint PRIMARY KEY,
    project bigint NOT NULL,
    -- Of the event `run.deleted`.
    feed_position bigint NOT NULL,
    event bigint NOT NULL,
    -- Its jobs times its attempts, by which prune measures its work.
    size bigint NOT NULL,
    deleted_at timestamptz NOT NULL,
    -- Set once the project has been deleted too.
    project_name text
);
CREATE INDEX _deleted_runs_by_age ON legwork._deleted_runs (deleted_at);

-- Where the other events of a deleted run stood, so that a cursor which names one is still accepted.
CREATE TABLE legwork._erased_events (
    feed_position bigint NOT NULL,
    id bigint NOT NULL,
    run bigint NOT NULL,
    PRIMARY KEY (feed_position, id)
);
CREATE INDEX _erased_events_by_run ON legwork._erased_events (run);

-- How a reader that names a deleted project, or its owner, still finds its events and horizons.
CREATE TABLE legwork._deleted_projects (
    id bigint PRIMARY KEY,
    owner bigint NOT NULL,
    name_hash bytea NOT NULL
);
CREATE INDEX _deleted_projects_by_name ON legwork._deleted_projects (name_hash);
CREATE INDEX _deleted_projects_by_owner ON legwork._deleted_projects (owner);

CREATE TABLE legwork._keys (
    hash bytea PRIMARY KEY,
    name text NOT NULL,
    kind text NOT NULL CONSTRAINT kind_is_known CHECK (kind IN ('runner', 'client')),
    labels text[],
    projects text[],
    created_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    revoked_at timestamptz,
    owners text[],
    dialects text[],
    requires text[],
    -- When one of its projects last got a new name.
    renamed_at timestamptz
);
CREATE INDEX _keys_renamed ON legwork._keys (renamed_at) WHERE renamed_at IS NOT NULL;
CREATE UNIQUE INDEX _keys_by_name ON legwork._keys (name) WHERE revoked_at IS NULL;
CREATE INDEX _keys_revoked ON legwork._keys (revoked_at) WHERE revoked_at IS NOT NULL;

-- What tells this database from another in a gateway's store, made when a gateway first asks. A restore may
-- bring a second row, and the older one counts.
CREATE TABLE legwork._installations (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL
);

-- When each runner last claimed, to the half minute.
CREATE TABLE legwork._sightings (
    runner text PRIMARY KEY,
    labels text[] NOT NULL,
    projects text[],
    seen_at timestamptz NOT NULL,
    owners text[],
    dialects text[],
    requires text[]
) WITH (fillfactor = 70);

DO $$
DECLARE
    relation regclass;
BEGIN
    -- Rows pass through these in seconds, so they are vacuumed by count rather than by share.
    -- Truncating would take a lock that claims wait for.
    FOREACH relation IN ARRAY ARRAY['legwork._throttled', 'legwork._ready', 'legwork._attempts', 'legwork._group_waiters',
                                    'legwork._upcoming_jobs', 'legwork._locks']::regclass[] LOOP
        EXECUTE pg_catalog.format('ALTER TABLE %s SET (autovacuum_vacuum_scale_factor = 0.01,
            autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false)', relation);
    END LOOP;
    FOR relation IN SELECT oid FROM pg_catalog.pg_class
                    WHERE relnamespace = 'legwork'::regnamespace AND relkind IN ('r', 'S') ORDER BY oid LOOP
        PERFORM pg_catalog.pg_extension_config_dump(relation, '');
    END LOOP;
END $$;
