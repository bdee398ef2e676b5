CREATE FUNCTION legwork._add_key(name text, kind text, labels text[], projects text[],
                                 dialects text[], requires text[], owners text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    -- Two random UUIDs hold 244 bits from the strong generator, so an unsalted hash is enough.
    secret text := 'lw' || left(kind, 1) || '_' || replace(gen_random_uuid()::text || gen_random_uuid()::text, '-', '');
BEGIN
    IF name IS NULL OR array_position(labels, NULL) IS NOT NULL OR array_position(projects, NULL) IS NOT NULL THEN
        RAISE 'name and the items of labels and projects must not be null'
            USING ERRCODE = 'null_value_not_allowed';
    ELSIF name = '' THEN
        RAISE 'name must not be empty' USING ERRCODE = 'invalid_parameter_value';
    ELSIF length(name) > 255 THEN
        RAISE 'found % characters in name; the limit is 255', length(name) USING ERRCODE = 'program_limit_exceeded';
    END IF;
    PERFORM legwork._check_filters(dialects, requires, owners);
    INSERT INTO legwork._keys (hash, name, kind, labels, dialects, requires, owners, projects)
    VALUES (sha256(convert_to(secret, 'UTF8')), name, kind, labels, dialects, requires, owners,
            coalesce(projects, CASE WHEN owners IS NOT NULL THEN '{}'::text[] END))
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE 'a key named % exists; revoke it first, or choose another name', to_json(name)
            USING ERRCODE = 'unique_violation';
    END IF;
    RETURN secret;
END $$;

CREATE FUNCTION legwork.add_runner(name text, labels text[], projects text[] DEFAULT NULL, dialects text[] DEFAULT NULL,
                                   requires text[] DEFAULT NULL, owners text[] DEFAULT NULL) RETURNS text
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT legwork._add_key(name, 'runner', coalesce(labels, '{}'), projects, dialects, requires, owners)
$$;

CREATE FUNCTION legwork.add_client(name text, projects text[] DEFAULT NULL, owners text[] DEFAULT NULL) RETURNS text
LANGUAGE sql SECURITY DEFINER AS $$ SELECT legwork._add_key(name, 'client', NULL, projects, NULL, NULL, owners) $$;

CREATE FUNCTION legwork.revoke_key(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF name IS NULL THEN
        RAISE 'name must not be null' USING ERRCODE = 'null_value_not_allowed';
    END IF;
    UPDATE legwork._keys k SET revoked_at = clock_timestamp() WHERE k.name = revoke_key.name AND k.revoked_at IS NULL;
    IF FOUND THEN
        PERFORM legwork._announce_revocation();
    ELSIF NOT EXISTS (SELECT FROM legwork._keys k WHERE k.name = revoke_key.name) THEN
        RAISE 'there is no key named %', to_json(left(name, 255)) USING ERRCODE = 'no_data_found';
    END IF;
END $$;

CREATE FUNCTION legwork.key_kind(secret text) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT kind FROM legwork._keys WHERE hash = sha256(convert_to(secret, 'UTF8')) AND revoked_at IS NULL
$$;

CREATE FUNCTION legwork.revoked_keys(secrets text[]) RETURNS SETOF int
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT s.place::int FROM unnest(secrets) WITH ORDINALITY AS s (secret, place)
    WHERE NOT EXISTS (SELECT FROM legwork._keys WHERE hash = sha256(convert_to(s.secret, 'UTF8')) AND revoked_at IS NULL)
$$;

CREATE FUNCTION legwork.key_revocations() RETURNS bigint
LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT count(*) FROM legwork._keys WHERE revoked_at IS NOT NULL $$;

CREATE FUNCTION legwork.renamed_runners() RETURNS TABLE (name text, renamed_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT name, renamed_at FROM legwork._keys WHERE renamed_at IS NOT NULL AND kind = 'runner' AND revoked_at IS NULL
$$;
