-- Backups keep the rows of new tables and sequences too.
DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN SELECT c.oid FROM pg_class c, pg_extension e
                    WHERE e.extname = 'legwork' AND c.relnamespace = 'legwork'::regnamespace AND c.relkind IN ('r', 'S')
                      AND c.oid <> ALL (e.extconfig)
                      AND (c.tableoid, c.oid) IN (SELECT classid, objid FROM pg_depend WHERE refobjid = e.oid AND deptype = 'e')
                    ORDER BY c.oid LOOP
        PERFORM pg_extension_config_dump(relation, '');
    END LOOP;
END $$;

-- A retired function that is still in use passes its arguments on to its successor. It does so with the
-- caller's rights, so anyone may call it. It leaves the extension, so that pg_dump writes it out in full.
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT p.*, r.name, p.oid::regprocedure AS signature
               FROM pg_temp.legwork_retired r JOIN pg_proc p ON p.oid = r.function LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION legwork.%I(%s) RETURNS %s LANGUAGE sql %s AS %L',
            old.proname, pg_get_function_arguments(old.oid), pg_get_function_result(old.oid),
            CASE old.provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' ELSE 'VOLATILE' END,
            format('SELECT %s FROM legwork.%I(%s)',
                   (SELECT coalesce(string_agg(quote_ident(name), ', '), '*')
                    FROM unnest(old.proargnames, old.proargmodes) AS columns (name, mode) WHERE mode = 't'),
                   old.name, (SELECT string_agg('$' || n, ', ') FROM generate_series(1, old.pronargs) AS n)));
        EXECUTE format('GRANT EXECUTE ON FUNCTION %1$s TO PUBLIC;
            COMMENT ON FUNCTION %1$s IS %2$L;
            ALTER EXTENSION legwork DROP FUNCTION %1$s;
            ALTER FUNCTION %1$s DEPENDS ON EXTENSION legwork', old.signature,
            format('Calls %s for the views and functions that were made with legwork @OLD@. Drop it when none uses it.', old.name));
    END LOOP;
END $$;

-- Postgres takes any grant in this script for part of the extension, and pg_dump would leave it out.
-- So its record of the extension's own privileges is saved here, and put back after the operator's grants.
-- The extension grants nothing on columns.
CREATE TEMP TABLE legwork_relations AS SELECT oid FROM pg_class WHERE relnamespace = 'legwork'::regnamespace;
CREATE TEMP TABLE legwork_init_privs AS SELECT objoid, classoid, objsubid, privtype, initprivs::text FROM pg_init_privs
WHERE objsubid = 0 OR objoid NOT IN (TABLE pg_temp.legwork_relations);
CREATE TEMP TABLE legwork_init_roles AS SELECT * FROM pg_shdepend
WHERE deptype = 'i' AND (objsubid = 0 OR objid NOT IN (TABLE pg_temp.legwork_relations));

DO $$
DECLARE
    updater text := current_setting('role');
    holder record;
    g record;
    target text;
    columns text;
BEGIN
    LOOP
        -- A delegate can grant only what it has been given, and only while it may still use the schema.
        SELECT ctid, * INTO g FROM pg_temp.legwork_grants pending WHERE NOT repeated
        ORDER BY revoked AND catalog = 'pg_namespace'::regclass, NOT revoked, delegate IS NOT NULL AND NOT EXISTS (
            SELECT FROM pg_temp.legwork_grants given
            WHERE given.repeated AND given.is_grantable AND given.column_number IN (0, pending.column_number)
              AND (given.object, given.grantee, given.privilege) = (pending.object, pending.delegate, pending.privilege))
        LIMIT 1;
        EXIT WHEN NOT FOUND;
        UPDATE pg_temp.legwork_grants SET repeated = true WHERE ctid = g.ctid;

        -- A column's grant outlives the delegate's grant on the table, so it may never have gone.
        columns := CASE g.column_number WHEN 0 THEN '' ELSE (
            SELECT format('(%I)', attname) FROM pg_attribute
            WHERE attrelid = g.object AND attnum = g.column_number AND NOT attisdropped
              AND (g.delegate, g.grantee, g.privilege) NOT IN (
                  SELECT grantor, grantee, privilege_type FROM aclexplode(attacl) WHERE g.delegate IS NOT NULL)) END;
        target := CASE g.catalog
            WHEN 'pg_namespace'::regclass THEN 'SCHEMA legwork'
            WHEN 'pg_class'::regclass THEN (SELECT 'TABLE ' || oid::regclass FROM pg_class WHERE oid = g.object)
            ELSE (SELECT 'ROUTINE ' || oid::regprocedure FROM pg_proc
                  WHERE pronamespace = 'legwork'::regnamespace AND proname = g.name ORDER BY oid <> g.object LIMIT 1) END;
        CONTINUE WHEN target IS NULL OR columns IS NULL;

        PERFORM set_config('role', CASE WHEN g.delegate IS NULL THEN updater ELSE pg_get_userbyid(g.delegate) END, true);
        EXECUTE format(CASE WHEN g.revoked THEN 'REVOKE %s %s ON %s FROM %s'
                            WHEN g.is_grantable THEN 'GRANT %s %s ON %s TO %s WITH GRANT OPTION'
                            ELSE 'GRANT %s %s ON %s TO %s' END,
                       g.privilege, columns, target, CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END);
        PERFORM set_config('role', updater, true);
    END LOOP;

    FOR holder IN TABLE pg_temp.legwork_holders LOOP
        EXECUTE format('SELECT legwork.%I($1)', holder.granter) USING holder.role;
    END LOOP;
END $$;

DELETE FROM pg_init_privs
WHERE (objoid, classoid, objsubid, privtype, initprivs::text) NOT IN (TABLE pg_temp.legwork_init_privs);
INSERT INTO pg_init_privs
SELECT objoid, classoid, objsubid, privtype, initprivs::aclitem[] FROM pg_temp.legwork_init_privs
WHERE (objoid, classoid, objsubid) NOT IN (SELECT objoid, classoid, objsubid FROM pg_init_privs);
DELETE FROM pg_shdepend d
WHERE deptype = 'i' AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (d.dbid, d.classid, d.objid, d.objsubid, d.refclassid, d.refobjid, d.deptype) NOT IN (TABLE pg_temp.legwork_init_roles);

DROP TABLE pg_temp.legwork_grants, pg_temp.legwork_holders, pg_temp.legwork_retired, pg_temp.legwork_relations,
    pg_temp.legwork_init_privs, pg_temp.legwork_init_roles;
