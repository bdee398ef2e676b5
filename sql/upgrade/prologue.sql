DO $$
BEGIN
    IF legwork.version() = '@OLD@' THEN
        RAISE 'this connection has the library of legwork @OLD@ loaded; install the new one, then run ALTER EXTENSION legwork UPDATE in a new connection'
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END $$;

-- Every grant to a role, and what PUBLIC has gained or lost since the install. The epilogue repeats them.
CREATE TEMP TABLE legwork_grants AS
WITH objects (catalog, object, column_number, name, owner, acl) AS (
    SELECT tableoid, oid, 0, nspname, nspowner, nspacl FROM pg_namespace WHERE nspname = 'legwork'
    UNION ALL
    SELECT tableoid, oid, 0, proname, proowner, coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace
    UNION ALL
    SELECT tableoid, oid, 0, relname, relowner, relacl FROM pg_class WHERE relnamespace = 'legwork'::regnamespace
    UNION ALL
    SELECT c.tableoid, c.oid, a.attnum, c.relname, c.relowner, a.attacl
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND NOT a.attisdropped
    WHERE c.relnamespace = 'legwork'::regnamespace
)
SELECT o.catalog::regclass, o.object, o.column_number, o.name, nullif(g.grantor, o.owner) AS delegate, g.grantee,
       g.privilege_type AS privilege, g.is_grantable, g.revoked, false AS repeated
FROM objects o
LEFT JOIN pg_init_privs i ON (i.classoid, i.objoid, i.objsubid) = (o.catalog, o.object, o.column_number),
LATERAL ((SELECT *, false AS revoked FROM aclexplode(o.acl) EXCEPT SELECT *, false FROM aclexplode(i.initprivs) WHERE grantee = 0)
         UNION ALL
         (SELECT *, true FROM aclexplode(i.initprivs) WHERE grantee = 0 EXCEPT SELECT *, true FROM aclexplode(o.acl))) g
WHERE g.grantee <> o.owner;

-- The roles that hold all that one of the old version's grant functions gave, and not by way of a delegate.
CREATE TEMP TABLE legwork_holders AS
WITH observer (names) AS (
    VALUES ('{events, why, timeline, graph, check, metrics, offers,
              runs, jobs, past_attempts, batches, demand, runners, projects}'::name[])
), sets (granter, names) AS (
    SELECT 'grant_observer', names FROM observer
    UNION ALL
    SELECT 'grant_backend', names || '{submit, submit_steps, add_step, seal_run, claim, claim_job, heartbeat, complete,
        complete_many, next_in_batch, cancel, cancel_job, play, rerun, rerun_job, sweep, prune, configure,
        arm_wakeups, disarm_wakeups}' FROM observer
    UNION ALL
    SELECT 'grant_service', ARRAY(SELECT proname FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname LIKE 'keyed\_%')
        || '{key_kind, key_revocations, revoked_keys, offers, arm_wakeups, disarm_wakeups, sweep, metrics}'
)
SELECT s.granter, held.grantee::regrole AS role
FROM sets s
JOIN (SELECT grantee, array_agg(name) AS names FROM pg_temp.legwork_grants
      WHERE grantee <> 0 AND delegate IS NULL AND NOT revoked AND column_number = 0 AND privilege IN ('EXECUTE', 'SELECT')
      GROUP BY grantee) held ON held.names @> s.names
WHERE has_schema_privilege(held.grantee, 'legwork', 'USAGE');

-- From here to the epilogue, privileges are those of a fresh install.
DO $$
DECLARE
    role text;
BEGIN
    FOR role IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                FROM pg_temp.legwork_grants LOOP
        EXECUTE format('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA legwork FROM %1$s CASCADE;
            REVOKE ALL ON ALL TABLES IN SCHEMA legwork FROM %1$s CASCADE;
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA legwork FROM %1$s CASCADE;
            REVOKE ALL ON SCHEMA legwork FROM %1$s CASCADE', role);
    END LOOP;
END $$;

-- CREATE OR REPLACE cannot change a function's arguments or result, so such a function is dropped.
-- If a user's view or function depends on it, it gets a private name instead.
CREATE TEMP TABLE legwork_retired (function oid, name name);
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT p.oid, p.proname FROM pg_proc p
               JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
               WHERE p.pronamespace = 'legwork'::regnamespace AND p.proname = ANY ('{@RETIRED@}') LOOP
        BEGIN
            EXECUTE format('DROP FUNCTION %s', old.oid::regprocedure);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            EXECUTE format('ALTER FUNCTION %s RENAME TO %I', old.oid::regprocedure,
                           '_' || old.proname || '_' || translate('@OLD@', '.', '_'));
            INSERT INTO pg_temp.legwork_retired VALUES (old.oid, old.proname);
        END;
    END LOOP;
END $$;
