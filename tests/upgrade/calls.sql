-- A call of each public function, with arguments that suit the dump. Those with a default are left out.
WITH kept AS (SELECT jsonb_object_agg(name, value) AS k FROM app.kept),
known (argument, value) AS (
    SELECT v.* FROM kept, (SELECT id::text AS job, run::text FROM legwork.jobs WHERE project = 'keys' AND status = 'queued') j,
    LATERAL (VALUES
        ('run', j.run), ('job', j.job), ('project', 'keys'), ('runner', 'pool'), ('name', 'forge'), ('role', 'app'),
        ('token', k ->> 'keyed token'), ('tokens', ARRAY[k ->> 'keyed token']::text),
        ('secrets', ARRAY[k ->> 'runner key']::text), ('result', 'success'), ('results', '{success}'),
        ('outputs', '{"{}"}'), ('exit_codes', '{0}'), ('labels', '{linux}'), ('max_jobs', '1'), ('older_than', '0'),
        ('workflow', 'jobs: {a: {runs-on: linux}}'), ('expression', '1'), ('strategy', 'matrix: {n: [1]}'),
        ('spec', '{"steps": [{"kind": "indexer", "ref": "a"}]}'), ('step', '{"kind": "indexer", "ref": "a"}')) v)
SELECT p.proname AS name, has_function_privilege('public', p.oid, 'EXECUTE') AS stateless,
       format('SELECT legwork.%I(%s)', p.proname, (
           SELECT string_agg(quote_nullable(CASE
               WHEN (p.proname, a.name) IN (('add_runner', 'name'), ('add_client', 'name')) THEN 'unused'
               WHEN a.name <> 'secret' THEN (SELECT value FROM known WHERE argument = a.name)
               WHEN p.proname ~ 'claim|heartbeat|next|runner' THEN k ->> 'runner key'
               ELSE k ->> 'client key' END), ', ' ORDER BY a.place)
           FROM unnest(p.proargnames[1:p.pronargs - p.pronargdefaults]) WITH ORDINALITY a (name, place))) AS sql
FROM pg_proc p, kept WHERE p.pronamespace = 'legwork'::regnamespace AND p.proname NOT LIKE '\_%' ORDER BY 1
