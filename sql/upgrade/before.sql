-- Changes to tables, sequences and types, made before the functions and views are replaced: renames,
-- new columns, new tables and rewritten rows. The functions and views are still the old ones here.

ALTER TABLE legwork._lanes RENAME TO _label_sets;
ALTER INDEX legwork._lanes_by_lane RENAME TO _label_sets_by_label_set;
ALTER INDEX legwork._lanes_by_anchor RENAME TO _label_sets_by_anchor;
ALTER TABLE legwork._label_sets RENAME lane TO label_set;

ALTER TABLE legwork._held RENAME TO _throttled;
ALTER INDEX legwork._held_pkey RENAME TO _throttled_pkey;
ALTER INDEX legwork._held_by_lane RENAME TO _throttled_by_label_set;
ALTER TABLE legwork._throttled RENAME lane TO label_set;

ALTER TABLE legwork._lines RENAME TO _group_waiters;
ALTER INDEX legwork._lines_pkey RENAME TO _group_waiters_pkey;
ALTER INDEX legwork._lines_by_job RENAME TO _group_waiters_by_job;
ALTER SEQUENCE legwork._lines_place_seq RENAME TO _group_waiters_place_seq;
CREATE TABLE legwork._upcoming_jobs (
    job bigint PRIMARY KEY,
    run bigint NOT NULL,
    project bigint NOT NULL,
    rank bigint NOT NULL,
    is_ready boolean NOT NULL,
    name text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX _upcoming_jobs_in_order ON legwork._upcoming_jobs (project, name, rank, is_ready DESC, job);
CREATE INDEX _upcoming_jobs_by_run ON legwork._upcoming_jobs (run, is_ready);

ALTER TABLE legwork._runs RENAME first_mark TO first_feed_position;
ALTER TABLE legwork._runs RENAME mark TO feed_position;
ALTER TABLE legwork._runs RENAME shares TO uses_groups;
ALTER TABLE legwork._runs RENAME line TO branch;
ALTER TABLE legwork._nodes RENAME scope TO caller;
ALTER TABLE legwork._nodes RENAME held TO throttled;
ALTER TABLE legwork._jobs RENAME lane TO label_set;
ALTER TABLE legwork._jobs RENAME flaw TO plan_error;
ALTER TABLE legwork._jobs RENAME call TO scope;
ALTER TABLE legwork._ready RENAME lane TO label_set;
ALTER INDEX legwork._ready_by_lane RENAME TO _ready_by_label_set;
ALTER TABLE legwork._attempts RENAME mark TO feed_position;
ALTER TABLE legwork._events RENAME mark TO feed_position;
ALTER TABLE legwork._horizons RENAME mark TO feed_position;

ALTER TABLE legwork._label_sets REPLICA IDENTITY FULL;
ALTER TABLE legwork._past_attempts REPLICA IDENTITY FULL;

ALTER TABLE legwork._nodes RENAME upstream TO combined;
ALTER TABLE legwork._runs ADD format int NOT NULL DEFAULT 1;
ALTER TABLE legwork._runs ALTER format DROP DEFAULT;
ALTER TABLE legwork._attempts ADD damage text;
ALTER TABLE legwork._batches ADD workspaces int NOT NULL DEFAULT 0;
UPDATE legwork._batches SET workspaces = substring(load FROM '"workspaces":(\d+),"last_step":\d+}$')::int
WHERE load ~ '"workspaces":\d+,"last_step":\d+}$';
ALTER TABLE legwork._batches ALTER workspaces DROP DEFAULT;

CREATE SEQUENCE legwork._epoch_timeline;
CREATE SEQUENCE legwork._epoch_handover MINVALUE 0;
ALTER TABLE legwork._events ALTER id SET INCREMENT BY 1048576;
CREATE TABLE legwork._clock (lead bigint NOT NULL, writable_since timestamptz);
ALTER TABLE legwork._clock REPLICA IDENTITY FULL;

-- Caps and weights move to one table, which serves labels and owners too.
ALTER TABLE legwork._caps DROP CONSTRAINT running_is_counted;
CREATE TABLE legwork._accounts (
    account bigint PRIMARY KEY,
    last_full_at timestamptz,
    max_running int,
    running int NOT NULL CONSTRAINT running_is_counted CHECK (running >= 0),
    weight int,
    kind text NOT NULL,
    name text NOT NULL
) WITH (fillfactor = 50);
INSERT INTO legwork._accounts (account, kind, name, weight, max_running, running, last_full_at)
SELECT p.id, 'project', p.name, nullif(p.weight, 1), c.max_running, coalesce(c.running, 0),
       CASE WHEN c.project IS NOT NULL THEN clock_timestamp() END
FROM legwork._projects p LEFT JOIN legwork._caps c ON c.project = p.id WHERE p.weight <> 1 OR c.project IS NOT NULL;
CREATE INDEX _projects_by_owner ON legwork._projects (pg_catalog.split_part(name, '/', 1));
CREATE TABLE legwork._draining (
    runner text PRIMARY KEY
);

CREATE TABLE legwork._deleted_runs (
    run bigint PRIMARY KEY,
    project bigint NOT NULL,
    feed_position bigint NOT NULL,
    event bigint NOT NULL,
    size bigint NOT NULL,
    deleted_at timestamptz NOT NULL,
    project_name text
);
CREATE INDEX _deleted_runs_by_age ON legwork._deleted_runs (deleted_at);

CREATE TABLE legwork._erased_events (
    feed_position bigint NOT NULL,
    id bigint NOT NULL,
    run bigint NOT NULL,
    PRIMARY KEY (feed_position, id)
);
CREATE INDEX _erased_events_by_run ON legwork._erased_events (run);

CREATE TABLE legwork._deleted_projects (
    id bigint PRIMARY KEY,
    owner bigint NOT NULL,
    name_hash bytea NOT NULL
);
CREATE INDEX _deleted_projects_by_name ON legwork._deleted_projects (name_hash);
CREATE INDEX _deleted_projects_by_owner ON legwork._deleted_projects (owner);

ALTER TABLE legwork._runs RENAME last_turn TO last_place;
ALTER TABLE legwork._jobs RENAME turn TO place;
ALTER TABLE legwork._throttled RENAME turn TO place;
ALTER TABLE legwork._ready RENAME turn TO place;
ALTER TABLE legwork._runs ADD approval text;
ALTER TABLE legwork._keys ADD owners text[], ADD dialects text[], ADD requires text[], ADD renamed_at timestamptz;
CREATE INDEX _keys_renamed ON legwork._keys (renamed_at) WHERE renamed_at IS NOT NULL;
ALTER TABLE legwork._sightings ADD owners text[], ADD dialects text[], ADD requires text[];
-- These are filled once the functions that make accounts exist.
ALTER TABLE legwork._label_sets ADD accounts bigint[];
ALTER TABLE legwork._ready ADD owner bigint, ADD dialect text COLLATE "C";
ALTER TABLE legwork._attempts ADD label_set bigint, ADD project bigint, ADD owner bigint, ADD writer bigint;

ALTER TABLE legwork._jobs ADD delayed_until timestamptz;
CREATE INDEX _jobs_delayed ON legwork._jobs (run, delayed_until) WHERE delayed_until IS NOT NULL;
CREATE INDEX _runs_unfinished_by_id ON legwork._runs (id) WHERE finished_at IS NULL AND root > 0;

CREATE TABLE legwork._run_numbers (
    project bigint NOT NULL,
    latest bigint NOT NULL,
    pruned_run bigint,
    workflow bytea NOT NULL,
    PRIMARY KEY (project, workflow)
) WITH (fillfactor = 50);
CREATE INDEX _run_numbers_pruned ON legwork._run_numbers (project, pruned_run) WHERE pruned_run IS NOT NULL;
ALTER TABLE legwork._runs ADD number bigint, ADD parent bigint, ADD file_hash bigint, ADD workflow text, ADD ref text,
    ADD sha text, ADD event text, ADD actor text;
ALTER TABLE legwork._jobs ADD placeholder boolean NOT NULL DEFAULT false, ADD message text;
ALTER TABLE legwork._jobs ALTER placeholder DROP DEFAULT;
ALTER TABLE legwork._past_attempts ADD message text;
ALTER TABLE legwork._events ADD placeholder boolean, ADD allowed_failure boolean, ADD runner text;

CREATE TABLE legwork._submissions (
    run bigint PRIMARY KEY,
    workflow text NOT NULL,
    context text NOT NULL
);
ALTER TABLE legwork._nodes ADD needs_of int;

-- The runs that have finished are counted by the sweeps that follow.
ALTER TABLE legwork._projects ADD reorder boolean NOT NULL DEFAULT true;
ALTER TABLE legwork._runs ADD counted_end timestamptz NOT NULL DEFAULT '-infinity';
CREATE INDEX _runs_uncounted ON legwork._runs (counted_end, id) WHERE finished_at <> counted_end;
ALTER TABLE legwork._nodes ADD seconds_after float8;
ALTER TABLE legwork._past_attempts ADD queued_at timestamptz, ADD labels text[], ADD label_set bigint;
UPDATE legwork._past_attempts p SET labels = j.labels, label_set = j.label_set FROM legwork._jobs j WHERE j.id = p.job;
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

CREATE TABLE legwork._durations (
    project bigint NOT NULL,
    workflow_hash bigint NOT NULL,
    name_hash bigint NOT NULL,
    seconds float8 NOT NULL,
    samples bigint NOT NULL,
    used_on date NOT NULL,
    recent float8[] NOT NULL,
    runs bigint[] NOT NULL,
    workflow text,
    name text,
    PRIMARY KEY (project, workflow_hash, name_hash)
) WITH (fillfactor = 70);
CREATE INDEX _durations_by_age ON legwork._durations (used_on);

ALTER TABLE legwork._jobs ADD environment text, ADD stage text, ADD stage_index int, ADD needs int[];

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
CREATE TABLE legwork._installations (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL
);
CREATE TABLE legwork._child_news (
    parent_run bigint NOT NULL,
    job bigint NOT NULL,
    is_reopened boolean NOT NULL
);
CREATE INDEX _child_news_by_parent ON legwork._child_news (parent_run);
ALTER TABLE legwork._child_news REPLICA IDENTITY FULL;

ALTER TABLE legwork._jobs ADD step int;
CREATE TABLE legwork._locks (
    project bigint NOT NULL,
    workspace bigint NOT NULL,
    place bigint NOT NULL,
    run bigint NOT NULL,
    job bigint NOT NULL,
    is_first boolean NOT NULL,
    PRIMARY KEY (project, workspace, place)
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX _locks_by_job ON legwork._locks (run, is_first, job);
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
