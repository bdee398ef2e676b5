-- The upgrade script runs this file too.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA legwork FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA legwork FROM PUBLIC;
REVOKE ALL ON ALL SEQUENCES IN SCHEMA legwork FROM PUBLIC;
REVOKE CREATE ON SCHEMA legwork FROM PUBLIC;
GRANT USAGE ON SCHEMA legwork TO PUBLIC;
GRANT EXECUTE ON FUNCTION legwork.evaluate, legwork.expand_matrix, legwork.plan, legwork.plan_details, legwork.plan_batches,
    legwork.needed_files, legwork.missing_files, legwork.triggered, legwork.schedules, legwork.version TO PUBLIC;

-- ALTER DEFAULT PRIVILEGES is meant for an application's own objects, and would open these too.
DO $$
DECLARE
    role regrole;
BEGIN
    FOR role IN SELECT DISTINCT grantee FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl)
                WHERE grantee NOT IN (0, defaclrole) AND pg_catalog.pg_get_userbyid(grantee) <> current_user LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA legwork FROM %1$s;
            REVOKE ALL ON ALL TABLES IN SCHEMA legwork FROM %1$s;
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA legwork FROM %1$s;
            REVOKE ALL ON SCHEMA legwork FROM %1$s', role);
    END LOOP;
END $$;

DO $$
DECLARE
    routine record;
BEGIN
    FOR routine IN SELECT p.oid::regprocedure AS signature, p.proname, l.lanname FROM pg_proc p
                   JOIN pg_language l ON l.oid = p.prolang
                   WHERE p.pronamespace = 'legwork'::regnamespace AND (p.prosecdef OR l.lanname <> 'c') LOOP
        EXECUTE format('ALTER FUNCTION %s SET search_path = pg_catalog, pg_temp', routine.signature);
        IF routine.lanname <> 'c' THEN
            EXECUTE format('ALTER FUNCTION %s SET jit = off', routine.signature);
        END IF;
        -- These keep their plans, and one made while a table was tiny would go on scanning it whole.
        IF routine.proname IN ('offers_by_dialect', 'prune', '_events_after', '_feed_end', '_require_known_cursor', '_page_of_projects',
                               '_own_run', '_own_job', 'keyed_run') THEN
            EXECUTE format('ALTER FUNCTION %s SET enable_seqscan = off', routine.signature);
        END IF;
    END LOOP;
END $$;
