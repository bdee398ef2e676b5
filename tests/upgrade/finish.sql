-- Takes the runs of start.sql to their ends, and prints what a backend sees on the way, one JSON value
-- to a line. It leaves out what may differ between versions: times, new ids and the wording of messages.

\ir clock.sql
\o /dev/null
SET ROLE app;
CREATE TEMP TABLE seen (id serial, what text, value jsonb);

CREATE FUNCTION pg_temp.see(what text, value anyelement) RETURNS void
LANGUAGE sql AS $$ INSERT INTO pg_temp.seen (what, value) VALUES (what, to_jsonb(value)) $$;

CREATE FUNCTION pg_temp.kept(name text) RETURNS text
LANGUAGE sql AS $$ SELECT value FROM app.kept WHERE name = $1 $$;

CREATE FUNCTION pg_temp.run(project text) RETURNS bigint
LANGUAGE sql AS $$ SELECT id FROM legwork.runs WHERE project = $1 AND request = 'first' $$;

CREATE FUNCTION pg_temp.see_state(stage text) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_temp.see(stage || ': check', ARRAY(SELECT c::text FROM legwork.check() c));
    SELECT pg_temp.see(format('%s: %s, %s', stage, r.project, r.request), jsonb_build_object(
        'run', jsonb_build_array(r.dialect, r.name, r.status, r.attempt, r.priority, r.sealed, r.error IS NOT NULL),
        'jobs', ARRAY(SELECT jsonb_build_array(key, name, leg, status, matrix::jsonb, labels, outputs, error IS NOT NULL, allowed_failure,
                                               cancel_requested, attempt, runner, exit_code, legwork.why(id) <> '',
                                               CASE WHEN batch IS NOT NULL THEN dense_rank() OVER (ORDER BY batch) END)
                      FROM app.jobs WHERE run = r.id ORDER BY key COLLATE "C", leg, name COLLATE "C"),
        'past', ARRAY(SELECT jsonb_build_array(name, run_attempt, attempt, status, outputs, exit_code, runner)
                      FROM legwork.past_attempts WHERE run = r.id ORDER BY name COLLATE "C", run_attempt, attempt),
        'batches', ARRAY(SELECT jsonb_build_array(status, runner, jobs, workspaces) FROM legwork.batches WHERE run = r.id ORDER BY id),
        'drawn', legwork.graph(r.id) <> '' AND EXISTS (SELECT FROM legwork.timeline(r.id))))
    FROM (SELECT * FROM legwork.runs ORDER BY project COLLATE "C", id) r;
    SELECT pg_temp.see(stage || ': demand', ARRAY(
        SELECT jsonb_build_array(project, labels, startable, held_back, running, claimable)
        FROM legwork.demand ORDER BY project COLLATE "C", labels::text COLLATE "C"));
$$;

CREATE FUNCTION pg_temp.start(c jsonb, matrix text) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO app.attempts (project, job, name, token, batch)
    VALUES (c ->> 'project', (c ->> 'job')::bigint, c ->> 'name', c ->> 'token', (c ->> 'batch')::bigint);
    SELECT pg_temp.see(format('%s: started %s', c ->> 'project', c ->> 'name'), jsonb_build_object(
        'request', (SELECT request FROM legwork.runs WHERE id = (c ->> 'run')::bigint), 'key', c -> 'key', 'attempt', c -> 'attempt',
        'axes', ARRAY(SELECT json_object_keys(nullif(matrix, 'null')::json)), 'payload', c -> 'payload'));
$$;

-- In each round, runners take all that they can and then finish all that they hold.
CREATE FUNCTION pg_temp.drain(project text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    held app.attempts;
    c record;
    answer text;
    result text;
    moved boolean := true;
BEGIN
    WHILE moved LOOP
        moved := false;
        FOR held IN SELECT * FROM app.attempts a WHERE a.project = $1 AND completed ORDER BY id LOOP
            SELECT * INTO c FROM legwork.next_in_batch(held.token);
            PERFORM pg_temp.see(format('%s: after %s', project, held.name), c.answer);
            CONTINUE WHEN c.answer = 'wait';
            DELETE FROM app.attempts WHERE id = held.id;
            PERFORM pg_temp.start(to_jsonb(c), c.payload ->> 'matrix') WHERE c.answer = 'work';
            moved := true;
        END LOOP;
        FOR c IN SELECT * FROM legwork.claim('new', '{linux, mac}', 100, ARRAY[project], lease => '1 hour') LOOP
            PERFORM pg_temp.start(to_jsonb(c), c.payload ->> 'matrix');
        END LOOP;
        FOR held IN SELECT * FROM app.attempts a WHERE a.project = $1 AND NOT completed ORDER BY id LOOP
            answer := legwork.heartbeat(held.token);
            result := CASE WHEN answer = 'cancel' THEN 'cancelled'
                           WHEN held.name LIKE '%fails%' AND (SELECT attempt FROM legwork.jobs WHERE id = held.job) = 1 THEN 'failure'
                           ELSE 'success' END;
            PERFORM pg_temp.see(format('%s: ended %s', project, held.name), jsonb_build_array(answer, result, legwork.complete(
                held.token, result,
                CASE WHEN held.name LIKE '%config%' THEN '{"generated_config": {"batch_runs": {"enabled": true, "max_workspaces_per_batch": 3}}}'
                     ELSE jsonb_build_object('by', held.name, 'list', '[1, 2]') END,
                CASE result WHEN 'failure' THEN 3 END)));
            UPDATE app.attempts SET completed = true WHERE id = held.id;
            DELETE FROM app.attempts WHERE id = held.id AND (batch IS NULL OR answer = 'lost');
            moved := true;
        END LOOP;
    END LOOP;
END $$;

\set drain 'SELECT format(''SELECT pg_temp.drain(%L)'', name) FROM legwork.projects ORDER BY name COLLATE "C" \\gexec'

SELECT pg_temp.see_state('as it was');
SELECT pg_temp.see('projects', ARRAY(SELECT jsonb_build_array(name, weight, max_running) FROM legwork.projects ORDER BY name COLLATE "C"));
SELECT pg_temp.see('old events', ARRAY(SELECT concat_ws(' ', run, job, kind, data ->> 'name') FROM legwork.events(NULL, 100000)));

-- Repeated requests.
SELECT pg_temp.see('the same run', app.submit('github leased', 'first', 'github', 'jobs: {a: {runs-on: x}}') = pg_temp.run('github leased'));
SELECT pg_temp.see('the same steps', app.submit_steps('steps failed', '{"steps": [{"kind": "indexer", "ref": "a"}]}') = pg_temp.run('steps failed'));
SELECT pg_temp.see('the same claim', ARRAY(
    SELECT jsonb_build_object('name', name, 'same token', token IN (SELECT token FROM app.attempts), 'payload', payload)
    FROM legwork.claim('old', '{linux, mac}', 2, '{github leased}', 'github leased 01:00:00 2', '1 hour')));

-- Keys.
SELECT pg_temp.see('keys', ARRAY(SELECT legwork.key_kind(value) FROM app.kept WHERE name LIKE '% key' ORDER BY name));
SELECT pg_temp.see('keyed runner', jsonb_build_array(name, labels, projects)) FROM legwork.keyed_runner(pg_temp.kept('runner key'));
SELECT pg_temp.see('keyed heartbeat', legwork.keyed_heartbeat(pg_temp.kept('runner key'), pg_temp.kept('keyed token')));
SELECT pg_temp.see('keyed completion', ARRAY[sqlstate])
FROM legwork.keyed_complete(ARRAY[pg_temp.kept('runner key')], ARRAY[pg_temp.kept('keyed token')], '{success}', '{"{}"}', '{0}');
SELECT pg_temp.start(to_jsonb(c), NULL) FROM legwork.keyed_claim(pg_temp.kept('runner key'), 9, NULL, '1 hour') c;
SELECT pg_temp.see('keyed run', legwork.keyed_run(pg_temp.kept('client key'), pg_temp.run('keys')) ->> 'status');

-- New runs meet old ones in a group and on a branch.
SELECT app.submit('github displaced', 'newer', 'github', '{concurrency: main, jobs: {a: {runs-on: LINUX}}}');
SELECT app.submit('gitlab superseded', 'newer', 'gitlab', 'a: {script: make}', '{"variables": {"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": "2"}}');

SELECT pg_temp.see('swept', legwork.sweep());
:drain
SELECT pg_temp.see_state('waiting for people and timers');

SELECT legwork.play(id) FROM (SELECT id FROM legwork.jobs WHERE status = 'manual' OR name = 'next-week' ORDER BY id) waiting;
SELECT legwork.configure('paused', 1);
SELECT legwork.add_step(pg_temp.run('steps unsealed'), '{"kind": "plan", "ref": "main", "runs_on": ["linux"]}');
SELECT legwork.seal_run(pg_temp.run('steps unsealed'));
SELECT legwork.rerun(pg_temp.run(dialect || ' failed')) FROM unnest('{github, gitlab, steps}'::text[]) AS dialect;
SELECT legwork.rerun(pg_temp.run('github called'), only_failed => false);
SELECT legwork.rerun_job(id) FROM legwork.jobs WHERE project = 'github expanded matrix' AND key = 'setup';
:drain

-- A day passes: delays end, and so does the wait for a runner that nobody has.
RESET ROLE;
SELECT pg_temp.move_times('-25 hours');
SET ROLE app;
SELECT pg_temp.see('swept a day later', legwork.sweep());
SELECT legwork.play(id) FROM legwork.jobs WHERE status = 'manual';
:drain
SELECT pg_temp.see_state('at the end');
SELECT pg_temp.see('unfinished', count(*)) FROM legwork.runs WHERE finished_at IS NULL;

SELECT pg_temp.see(format('events since the cursor: %s, %s', project, request), jsonb_agg(jsonb_build_array(name, kinds) ORDER BY name COLLATE "C"))
FROM (SELECT r.project, r.request, e.data ->> 'name' AS name, string_agg(e.kind, ' ' ORDER BY e.ordinality) AS kinds
      FROM legwork.events(pg_temp.kept('cursor'), 100000) WITH ORDINALITY e JOIN legwork.runs r ON r.id = e.run GROUP BY 1, 2, 3) histories
GROUP BY project, request ORDER BY project COLLATE "C", request COLLATE "C";

SELECT pg_temp.see('pruned', legwork.prune('0'));
SELECT pg_temp.see_state('after pruning');

\o
SELECT jsonb_build_array(what, value) FROM seen ORDER BY id;
