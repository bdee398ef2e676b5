-- Run by 0.1.0: leaves runs of each dialect in every state that waits. Each case has a project of its
-- own, so that its outcome does not depend on fair share. The schema `app` is a backend's own.

SELECT legwork.grant_backend('app'), legwork.grant_service('app');
CREATE SCHEMA app AUTHORIZATION app;
SELECT legwork.add_runner('pool', '{linux}', '{keys}') AS runner_key, legwork.add_client('forge', '{keys}') AS client_key,
       legwork.add_client('retired') AS revoked_key \gset
SELECT legwork.revoke_key('retired');
SET ROLE app;

CREATE TABLE app.kept (name text PRIMARY KEY, value text NOT NULL);
INSERT INTO app.kept VALUES ('runner key', :'runner_key'), ('client key', :'client_key'), ('revoked key', :'revoked_key');

-- The attempts that runners hold. One that is completed stays while its batch may have more work.
CREATE TABLE app.attempts (
    id serial PRIMARY KEY, project text, job bigint, name text, token text, batch bigint, completed boolean DEFAULT false
);

-- These depend on legwork's functions and views, so Postgres will not let those be dropped.
CREATE FUNCTION app.submit(project text, request text, dialect text, workflow text, context json DEFAULT '{}') RETURNS bigint
BEGIN ATOMIC SELECT legwork.submit(project, workflow, dialect, context, request); END;
CREATE FUNCTION app.submit_steps(project text, spec jsonb, sealed boolean DEFAULT true) RETURNS bigint
BEGIN ATOMIC SELECT legwork.submit_steps(project, spec, sealed, 'first'); END;
CREATE VIEW app.jobs AS SELECT r.request, j.* FROM legwork.jobs j JOIN legwork.runs r ON r.id = j.run;

CREATE FUNCTION pg_temp.take(project text, jobs int DEFAULT 1, lease interval DEFAULT '1 hour') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO app.attempts (project, job, name, token, batch)
    SELECT c.project, c.job, c.name, c.token, c.batch
    FROM legwork.claim('old', '{linux, mac}', jobs, ARRAY[project], project || ' ' || lease || ' ' || jobs, lease) c;
    ASSERT FOUND, project;
END $$;

CREATE FUNCTION pg_temp.acknowledge(project text) RETURNS void
LANGUAGE sql AS $$ SELECT count(legwork.heartbeat(token)) FROM app.attempts a WHERE a.project = $1 $$;

CREATE FUNCTION pg_temp.work(project text, result text DEFAULT 'success', outputs jsonb DEFAULT '{}') RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c legwork.claimed := legwork.claim('old', '{linux, mac}', 1, ARRAY[project], lease => '1 hour');
BEGIN
    ASSERT legwork.complete(c.token, result, outputs, (result = 'failure')::int), project;
    INSERT INTO app.attempts (project, job, name, token, batch, completed)
    SELECT project, c.job, c.name, c.token, c.batch, true WHERE c.batch IS NOT NULL;
END $$;

CREATE FUNCTION pg_temp.layer(kind text, VARIADIC dirs text[]) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT jsonb_build_object('kind', kind, 'ref', 'main', 'runs_on', '["linux"]'::jsonb,
                              'workspaces', jsonb_agg(jsonb_build_object('dir', dir, 'name', 'live')))
    FROM unnest(dirs) AS dir
$$;

-- Pruning leaves a trace, by which the feed judges cursors.
SELECT legwork.cancel(app.submit('pruned', 'first', 'github', 'jobs: {a: {runs-on: linux}}'));
SELECT legwork.prune('0');

-- GitHub. A job with "fails" in its name will fail its first attempt.

SELECT app.submit('github leased', 'first', 'github', $$
name: CI
run-name: CI for ${{ github.ref }}
env: {LEVEL: top}
jobs:
  build: {runs-on: linux, timeout-minutes: 600, steps: [{run: make}], outputs: {by: '${{ steps.a.outputs.by }}'}}
  lint-fails: {runs-on: linux, continue-on-error: true}
  ship:
    needs: [build, lint-fails]
    if: needs.build.outputs.by == 'build' && vars.SHIP == 'yes'
    name: ship ${{ inputs.target }} from ${{ needs.build.outputs.by }}
    runs-on: [Linux, mac]
  report: {needs: ship, if: failure(), runs-on: linux}
$$, '{"github": {"ref": "refs/heads/main"}, "vars": {"SHIP": "yes"}, "inputs": {"target": "é"}}');
SELECT pg_temp.take('github leased', 2), pg_temp.acknowledge('github leased');

SELECT app.submit('github lapsed', 'first', 'github', 'jobs: {heard: {runs-on: linux}, unheard: {runs-on: linux}}');
SELECT pg_temp.take('github lapsed', 1, '1 s'), pg_temp.acknowledge('github lapsed');
SELECT pg_temp.take('github lapsed', 2, '1 s');

SELECT app.submit('github throttled', 'first', 'github', $$
jobs:
  same: {runs-on: linux, strategy: {max-parallel: 1, matrix: {z: [1, 2], a: [x], include: [{z: 3.5, extra: {k: [null, true]}}]}}}
  mixed: {runs-on: '${{ matrix.os }}', strategy: {max-parallel: 2, matrix: {os: [linux, mac], n: [1, 2]}}}
  fast: {runs-on: linux, strategy: {max-parallel: 1, matrix: {leg: [ok, fails, never]}}}
$$);
SELECT pg_temp.take('github throttled', 3);

SELECT $$
jobs:
  setup: {runs-on: linux}
  test:
    needs: setup
    runs-on: linux
    strategy: {fail-fast: false, max-parallel: 2, matrix: {v: '${{ fromJSON(needs.setup.outputs.list) }}'}}
  broken: {needs: setup, runs-on: linux, strategy: {matrix: '${{ fromJSON(needs.setup.outputs.none) }}'}}
  after: {needs: test, if: always(), runs-on: linux}
$$ AS late \gset
SELECT app.submit('github late matrix', 'first', 'github', :'late');
SELECT pg_temp.take('github late matrix');
SELECT app.submit('github expanded matrix', 'first', 'github', :'late');
SELECT pg_temp.work('github expanded matrix', outputs => '{"list": "[7, 8, 9]"}'), pg_temp.take('github expanded matrix');

SELECT app.submit('github called', 'first', 'github', $$
jobs:
  ci: {uses: ./.github/workflows/ci.yml, with: {size: 3}, secrets: inherit}
  again:
    needs: ci
    uses: ./.github/workflows/ci.yml
    strategy: {max-parallel: 1, matrix: {size: '${{ fromJSON(needs.ci.outputs.list) }}'}}
    with: {size: '${{ matrix.size }}'}
  last: {needs: [ci, again], runs-on: linux}
$$, json_build_object('files', json_build_object('.github/workflows/ci.yml', $$
on:
  workflow_call:
    inputs: {size: {type: number}, flag: {type: boolean, default: true}}
    outputs: {list: {value: '${{ jobs.two.outputs.list }}'}}
jobs:
  one: {runs-on: linux, name: 'one of ${{ inputs.size }}'}
  two: {runs-on: linux, needs: one, if: inputs.flag}
$$)));
SELECT pg_temp.take('github called');

SELECT app.submit('github group', request, 'github', '{concurrency: Main, jobs: {a: {runs-on: linux}}}')
FROM unnest('{holder, pending}'::text[]) AS request;
SELECT pg_temp.take('github group');
SELECT app.submit('github displaced', request, 'github', '{concurrency: Main, jobs: {a: {runs-on: linux}}}')
FROM unnest('{holder, pending}'::text[]) AS request;
SELECT app.submit('github job group', 'first', 'github', $$
jobs:
  deploy: {runs-on: linux, concurrency: {group: live, queue: max}, strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}}
  later: {runs-on: linux, needs: deploy, concurrency: {group: live, cancel-in-progress: true}}
$$);
SELECT pg_temp.take('github job group');

SELECT app.submit('github manual', 'first', 'github', $$
jobs:
  deploy: {runs-on: linux, environment: production, concurrency: live}
  next: {runs-on: linux, environment: {name: production, url: 'https://example.com'}, needs: deploy}
$$, '{"protected_environments": ["production"]}');

SELECT app.submit('github batch', 'first', 'github', 'jobs: {test: {runs-on: linux, strategy: {matrix: {n: [1, 2, 3, 4, 5]}}}}', '{"pack": {"test": 3}}');
SELECT pg_temp.work('github batch');

SELECT app.submit('github failed', 'first', 'github', $$
jobs:
  good: {runs-on: linux}
  bad: {runs-on: "${{ github.run_attempt == '1' && 'linux' || 'mac' }}", needs: good}
  after: {runs-on: linux, needs: bad}
$$, '{"github": {"run_attempt": "1"}}');
SELECT pg_temp.work('github failed', outputs => '{"kept": "yes"}'), pg_temp.work('github failed', 'failure');

SELECT app.submit('github rerunning', 'first', 'github', :'late') AS run \gset
SELECT pg_temp.work('github rerunning', 'failure'), pg_temp.work('github rerunning'), legwork.rerun(:run), pg_temp.take('github rerunning');

SELECT app.submit('github cancelling', 'first', 'github', $$
jobs:
  long: {runs-on: linux, cancel-timeout-minutes: 60}
  tidy: {runs-on: linux, needs: long, if: cancelled()}
  never: {runs-on: linux, needs: long}
$$) AS run \gset
SELECT pg_temp.take('github cancelling'), legwork.cancel(:run);

SELECT app.submit('github unwanted', 'first', 'github', 'jobs: {a: {runs-on: nobody}}');

INSERT INTO app.kept SELECT 'cursor', max(cursor COLLATE "C") FROM legwork.events(max_events => 100000);

-- GitLab.

SELECT app.submit('gitlab leased', 'first', 'gitlab', $$
include: shared.yml
variables: {TOP: a, RAW: {value: $TOP, expand: false}}
build-fails: {stage: build, extends: .base, retry: {max: 1, exit_codes: [3]}}
lint-fails: {stage: build, extends: .base, allow_failure: {exit_codes: [3]}}
test: {extends: .base, parallel: {matrix: [{DB: [pg, my]}], count: 2}}
verify: {extends: .base, stage: deploy, needs: ['test: [pg]'], environment: live}
rescue: {extends: .base, stage: .post, when: on_failure}
$$, '{"files": {"shared.yml": ".base: {script: make, tags: [linux], timeout: 2h}"}, "variables": {"GIVEN": "b"}}');
SELECT pg_temp.take('gitlab leased', 2), pg_temp.acknowledge('gitlab leased');

SELECT app.submit('gitlab lapsed', 'first', 'gitlab', 'a: {script: make, retry: {max: 1, when: runner_system_failure}}');
SELECT pg_temp.take('gitlab lapsed', 1, '1 s'), pg_temp.acknowledge('gitlab lapsed');

SELECT app.submit('gitlab group', request, 'gitlab', 'deploy: {script: make, resource_group: live, parallel: 2}')
FROM unnest('{holder, pending}'::text[]) AS request;
SELECT pg_temp.take('gitlab group');

SELECT app.submit('gitlab manual', 'first', 'gitlab', $$
optional: {stage: build, script: make, when: manual}
gate: {stage: test, script: make, when: manual, allow_failure: false}
ship: {stage: deploy, script: make}
$$);

SELECT app.submit('gitlab delayed', 'first', 'gitlab', $$
due: {script: make, when: delayed, start_in: 1 second}
tomorrow: {script: make, when: delayed, start_in: 20 hours}
next-week: {script: make, when: delayed, start_in: 6 days}
then: {stage: deploy, script: make, needs: [due], when: delayed, start_in: 1 hour}
$$);

SELECT app.submit('gitlab batch', 'first', 'gitlab', 'test: {script: make, parallel: 4}', '{"pack": {"test": 3}}');
SELECT pg_temp.take('gitlab batch');

SELECT app.submit('gitlab failed', 'first', 'gitlab', '{bad: {stage: build, script: make, retry: 1}, after: {script: make}}');
SELECT pg_temp.work('gitlab failed', 'failure'), pg_temp.work('gitlab failed', 'failure');

SELECT app.submit('gitlab superseded', 'first', 'gitlab', '{a: {script: make, interruptible: true}, b: {stage: deploy, script: make}}',
                  '{"variables": {"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": "1"}}');
SELECT pg_temp.take('gitlab superseded');

-- Steps.

SELECT '{"enabled": true, "max_workspaces_per_batch": 2, "merge_steps": "setup_and_plan", "linger_seconds": 3600}' AS batching,
       '{"kind": "indexer", "ref": "main", "runs_on": ["linux"]}' AS indexer \gset

SELECT app.submit_steps('steps leased', jsonb_build_object(
    'batch_runs', '{"merge_steps": "all", "linger_seconds": 3600}'::jsonb,
    'steps', ARRAY['{"kind": "config_builder", "ref": "main", "runs_on": ["linux"]}',
                   pg_temp.layer('plan', 'a', 'b', 'c', 'd'), pg_temp.layer('apply', 'a')]));
SELECT pg_temp.take('steps leased'), pg_temp.acknowledge('steps leased');

SELECT app.submit_steps('steps lapsed', jsonb_build_object('steps', ARRAY[:'indexer'::jsonb || '{"retry": 1}']));
SELECT pg_temp.take('steps lapsed', 1, '1 s'), pg_temp.acknowledge('steps lapsed');

SELECT app.submit_steps('steps throttled', jsonb_build_object(
    'batch_runs', :'batching'::jsonb || '{"max_concurrent_batches": 1}',
    'steps', ARRAY[pg_temp.layer('plan', 'a', 'b', 'c', 'd', 'e')]));
SELECT pg_temp.take('steps throttled');

SELECT app.submit_steps('steps reserved', jsonb_build_object(
    'batch_runs', :'batching'::jsonb, 'steps', ARRAY[:'indexer', pg_temp.layer('plan', 'a', 'b', 'c')]));
SELECT pg_temp.work('steps reserved');

-- Its first batch is idle, and waits because the last step would join it.
SELECT app.submit_steps('steps lingering', jsonb_build_object(
    'batch_runs', :'batching'::jsonb,
    'steps', ARRAY[:'indexer', :'indexer'::jsonb || '{"ref": "other"}', pg_temp.layer('plan', 'a')]));
SELECT pg_temp.work('steps lingering'), pg_temp.take('steps lingering');
SELECT 1 / (answer = 'wait')::int FROM app.attempts a, legwork.next_in_batch(a.token) WHERE a.project = 'steps lingering' AND a.completed;

SELECT app.submit_steps('steps unsealed', jsonb_build_object('batch_runs', :'batching'::jsonb, 'steps', ARRAY[:'indexer'::jsonb]), false);
SELECT pg_temp.work('steps unsealed');

SELECT app.submit_steps('steps failed', jsonb_build_object('steps', ARRAY[pg_temp.layer('plan', 'a'), pg_temp.layer('apply', 'a')]));
SELECT pg_temp.work('steps failed', 'failure');

-- Caps, priorities and keys.

SELECT legwork.configure('capped', 2, 3), legwork.configure('paused', 0);
SELECT app.submit('capped', 'github', 'github', 'jobs: {a: {runs-on: linux, strategy: {matrix: {n: [1, 2, 3]}}}}');
SELECT app.submit('capped', 'gitlab', 'gitlab', 'b: {script: make, tags: [linux], parallel: 2}');
SELECT pg_temp.take('capped', 9);
SELECT app.submit_steps('paused', jsonb_build_object('steps', ARRAY[:'indexer'::jsonb]));
SELECT legwork.submit('paused', 'jobs: {urgent: {runs-on: linux}}', request => 'urgent', priority => 5);

SELECT legwork.keyed_submit(:'client_key', 'keys', 'jobs: {a: {runs-on: linux}, b: {runs-on: linux}}', NULL, NULL, 'first');
INSERT INTO app.kept SELECT 'keyed token', token FROM legwork.keyed_claim(:'runner_key', 1, NULL, '1 hour');

-- The short leases and the short delay run out, and nothing sweeps them.
SELECT pg_sleep(1.1);
INSERT INTO app.kept VALUES ('stopped at', clock_timestamp());
