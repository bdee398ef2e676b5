-- For each public function, a user's function that depends on it, and passes all its arguments on.
CREATE SCHEMA own;
GRANT USAGE ON SCHEMA own TO PUBLIC;
SELECT format('CREATE FUNCTION own.%1$I(%2$s) RETURNS SETOF text BEGIN ATOMIC SELECT r::text FROM legwork.%1$I(%3$s) r; END',
              proname, pg_get_function_arguments(oid), (SELECT string_agg('$' || n, ', ') FROM generate_series(1, pronargs) n))
FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname NOT LIKE '\_%' \gexec

-- And a view on each view.
SELECT format('CREATE VIEW own.%1$I AS TABLE legwork.%1$I', relname)
FROM pg_class WHERE relnamespace = 'legwork'::regnamespace AND relkind = 'v' \gexec
CREATE VIEW own.answer AS SELECT legwork.evaluate('6 > 7')::text AS value;
