-- Appended to the last release's install script, this makes a version whose functions differ from
-- today's in each way that an update must handle.

-- Fewer arguments: in C, in C with a set as its result, in SQL, and for a function that PUBLIC may call.
DROP FUNCTION legwork.submit, legwork.claim, legwork.add_client, legwork.evaluate;
CREATE FUNCTION legwork.submit(project text, workflow text, dialect text DEFAULT 'github') RETURNS bigint
LANGUAGE c SECURITY DEFINER AS 'MODULE_PATHNAME', 'submit_wrapper';
CREATE FUNCTION legwork.claim(runner text, labels text[] DEFAULT '{}') RETURNS SETOF legwork.claimed
LANGUAGE c SECURITY DEFINER AS 'MODULE_PATHNAME', 'claim_wrapper';
CREATE FUNCTION legwork.add_client(name text) RETURNS text
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork._add_key(name, 'client', NULL, NULL) $$;
CREATE FUNCTION legwork.evaluate(expression text) RETURNS json
LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', 'evaluate_wrapper';

-- Fewer columns in the result.
DROP FUNCTION legwork.keyed_runner;
CREATE FUNCTION legwork.keyed_runner(secret text) RETURNS TABLE (name text, labels text[])
LANGUAGE c SECURITY DEFINER AS 'MODULE_PATHNAME', 'keyed_runner_wrapper';

REVOKE ALL ON FUNCTION legwork.submit, legwork.claim, legwork.add_client, legwork.keyed_runner FROM PUBLIC;
GRANT EXECUTE ON FUNCTION legwork.evaluate TO PUBLIC;

-- One function fewer in the service's set.
DROP FUNCTION legwork.keyed_why;
