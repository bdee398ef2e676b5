-- A backend that keeps its own queue, and asks legwork only what to put in it.
-- expand_matrix, plan_batches and plan_details store nothing and need no grant.

CREATE TABLE tasks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    build bigint NOT NULL,
    name text NOT NULL,
    -- json, since jsonb would lose the order of a matrix's axes.
    input json,
    -- Tasks of one build with the same number go to one machine, in the order of their ids.
    machine int
);

-- A task for each leg. `needs` holds the outputs that a computed matrix reads.
CREATE PROCEDURE add_matrix(build bigint, job text, strategy text, needs json DEFAULT '{}')
LANGUAGE sql AS $$
    INSERT INTO tasks (build, name, input)
    SELECT build, job || ' #' || leg, matrix
    FROM legwork.expand_matrix(strategy, json_build_object('needs', needs))
    ORDER BY leg
$$;

-- A task for each piece of each step.
CREATE PROCEDURE add_steps(build bigint, spec jsonb)
LANGUAGE sql AS $$
    INSERT INTO tasks (build, name, input, machine)
    SELECT build, kind, workspaces::json, batch
    FROM legwork.plan_batches(spec)
    ORDER BY step, batch
$$;

CALL add_matrix(1, 'test', $yaml$
matrix:
  os: [linux, macos]
  node: ${{ fromJSON(needs.setup.outputs.versions) }}
  exclude:
    - {os: macos, node: 20}
$yaml$, '{"setup": {"outputs": {"versions": "[20, 22]"}}}');

CALL add_steps(2, '{
  "batch_runs": {"enabled": true, "max_workspaces_per_batch": 2, "merge_steps": "setup_and_plan"},
  "steps": [
    {"kind": "indexer", "ref": "main"},
    {"kind": "plan", "ref": "main", "workspaces": [
      {"dir": "app", "name": "live"}, {"dir": "dns", "name": "live"}, {"dir": "network", "name": "live"}]}]}');

SELECT build, name, input, machine FROM tasks ORDER BY id;

-- A GitLab pipeline, whose jobs must start in the right order.
CREATE TABLE pipeline_jobs (
    build bigint NOT NULL,
    name text NOT NULL,
    stage_index int NOT NULL,
    waits_for_stages boolean NOT NULL,
    needs text[] NOT NULL,
    condition text NOT NULL,
    definition json NOT NULL,
    status text NOT NULL DEFAULT 'waiting',
    PRIMARY KEY (build, name)
);

INSERT INTO pipeline_jobs (build, name, stage_index, waits_for_stages, needs, condition, definition)
SELECT 3, name, stage_index, waits_for_stages, needs, condition, definition FROM legwork.plan_details($yaml$
stages: [build, test, deploy]
staging:    {stage: deploy, script: make staging}
production: {stage: deploy, script: make production, when: manual}
docs:       {stage: deploy, script: make docs, needs: [compile]}
rollback:   {stage: deploy, script: make rollback, when: on_failure}
unit:       {stage: test, script: make test, parallel: 2}
lint:       {stage: test, script: make lint, needs: []}
compile:    {stage: build, script: make}
$yaml$, 'gitlab');

-- The jobs whose turn has come, and what becomes of each. This example has no delays or allowed failures,
-- and takes every manual job to be optional; the definition has `start_in` and `allow_failure` for those.
CREATE VIEW due_jobs AS
SELECT j.build, j.name,
       CASE WHEN j.condition = 'always' THEN 'ready'
            WHEN earlier.any_skipped AND NOT j.waits_for_stages THEN 'skipped'
            WHEN earlier.any_failed <> (j.condition = 'on_failure') THEN 'skipped'
            WHEN j.condition IN ('manual', 'delayed') THEN 'manual'
            ELSE 'ready' END AS status
FROM pipeline_jobs j, LATERAL (
    SELECT count(*) FILTER (WHERE e.status IN ('waiting', 'ready')) AS open,
           count(*) FILTER (WHERE e.status = 'failure') > 0 AS any_failed,
           count(*) FILTER (WHERE e.status IN ('skipped', 'manual')) > 0 AS any_skipped
    FROM pipeline_jobs e
    WHERE e.build = j.build
      AND CASE WHEN j.waits_for_stages THEN e.stage_index < j.stage_index ELSE e.name = ANY (j.needs) END) earlier
WHERE j.status = 'waiting' AND earlier.open = 0;

-- Works a pipeline off round by round. Here every job succeeds; a real backend would hand it to a runner.
CREATE FUNCTION run_pipeline(id bigint) RETURNS TABLE (round int, job text, outcome text)
LANGUAGE plpgsql AS $$
BEGIN
    round := 0;
    LOOP
        round := round + 1;
        RETURN QUERY
        UPDATE pipeline_jobs j SET status = CASE d.status WHEN 'ready' THEN 'success' ELSE d.status END
        FROM due_jobs d WHERE d.build = id AND (j.build, j.name) = (d.build, d.name)
        RETURNING round, j.name, j.status;
        EXIT WHEN NOT FOUND;
    END LOOP;
END $$;

SELECT * FROM run_pipeline(3) ORDER BY round, job;
