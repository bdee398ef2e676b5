-- Moves every time that legwork has stored, whatever its tables are in this version.
CREATE FUNCTION pg_temp.move_times(span interval) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    change text;
BEGIN
    FOR change IN SELECT format('UPDATE %s SET %s', c.oid::regclass, string_agg(format('%1$I = %1$I + $1', a.attname), ', '))
                  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
                  WHERE c.relnamespace = 'legwork'::regnamespace AND c.relkind = 'r' AND a.atttypid = 'timestamptz'::regtype
                  GROUP BY c.oid LOOP
        EXECUTE change USING span;
    END LOOP;
END $$;
