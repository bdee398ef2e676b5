-- Copies the newest run's rows in every table that has any, under new run and job ids.
-- Tables and columns come from the catalog, so this follows the schema.
CREATE OR REPLACE PROCEDURE pg_temp.copy_run(original bigint, copies int) LANGUAGE plpgsql AS $$
DECLARE
    span bigint := (SELECT max(id) - min(id) + 1 FROM legwork._jobs WHERE run = original);
    part record;
BEGIN
    FOR part IN
        SELECT c.oid::regclass AS relation,
               CASE c.relname WHEN '_runs' THEN 'id' ELSE 'run' END AS owner,
               string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS columns,
               string_agg(quote_ident(attname) || CASE
                   WHEN attname = 'run' OR (c.relname, attname) = ('_runs', 'id') THEN ' + copy'
                   WHEN attname IN ('job', 'root', 'caller') OR (c.relname, attname) = ('_jobs', 'id') THEN ' + copy * $3'
                   ELSE '' END, ', ' ORDER BY attnum) AS shifted
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        WHERE c.relnamespace = 'legwork'::regnamespace AND c.relkind = 'r' AND (attidentity = '' OR c.relname = '_runs')
        GROUP BY c.oid, c.relname HAVING c.relname = '_runs' OR bool_or(attname = 'run')
    LOOP
        EXECUTE format(
            'WITH source AS MATERIALIZED (SELECT * FROM %1$s WHERE %2$I = $1)
             INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE
             SELECT %4$s FROM generate_series(1, $2) copy, LATERAL (SELECT * FROM source WHERE copy > 0 OFFSET 0) s',
            part.relation, part.owner, part.columns, part.shifted) USING original, copies, span;
    END LOOP;
    PERFORM setval(pg_get_serial_sequence('legwork._runs', 'id'), original + copies);
    PERFORM setval('legwork._job_ids', (SELECT max(id) FROM legwork._jobs));
END $$;
