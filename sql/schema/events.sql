-- The position that readers may read up to. It leaves out the events of transactions that are not
-- older than every one still open, so a cursor cannot step over a late commit.
CREATE FUNCTION legwork._settled_end() RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN legwork._settled_position(pg_snapshot_xmin(pg_current_snapshot())::text::bigint,
                                     (SELECT coalesce(max(feed_position), 0) FROM legwork._events));
END $$;

-- The same, where there is a feed.
CREATE FUNCTION legwork._feed_end() RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Here events arrive in the order of their commits, and nothing says which are still to come.
    IF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = 'legwork._events'::regclass) THEN
        RAISE 'a logical replica has no feed of events; read the publisher''s, or drop the subscription if the move is over'
            USING ERRCODE = 'feature_not_supported';
    END IF;
    RETURN legwork._settled_end();
END $$;

-- The committed events that wait for an older transaction to end: how many, up to 10,000, and for how long.
CREATE FUNCTION legwork._held_back_events(OUT events float8, OUT seconds float8)
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    feed_end bigint := legwork._settled_end();
BEGIN
    SELECT count(*), greatest(extract(epoch FROM clock_timestamp() - min(at)), 0) INTO events, seconds
    FROM (SELECT at FROM legwork._events WHERE feed_position >= feed_end ORDER BY feed_position, id LIMIT 10000) held;
END $$;

-- The cursor of the last event that readers may read. Its serial excuses all that has been pruned so far.
CREATE FUNCTION legwork.events_head() RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    feed_end bigint := legwork._feed_end();
    newest legwork._events := (SELECT e FROM legwork._events e WHERE e.feed_position < feed_end
                               ORDER BY e.feed_position DESC, e.id DESC LIMIT 1);
BEGIN
    RETURN concat_ws('-', lpad(to_hex(coalesce(newest.feed_position, 0)), 16, '0'), lpad(to_hex(coalesce(newest.id, 0)), 16, '0'),
                     (SELECT max(serial) FROM legwork._horizons));
END $$;

-- A cursor names an event that is stored, or was erased or pruned. Any other comes from a history that this server lacks.
CREATE FUNCTION legwork._require_known_cursor(after_position bigint, after_id bigint, feed_end bigint) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF after_position = 0
       OR EXISTS (SELECT FROM legwork._events WHERE feed_position = after_position AND id = after_id)
       OR EXISTS (SELECT FROM legwork._erased_events WHERE feed_position = after_position AND id = after_id)
       OR EXISTS (SELECT FROM legwork._horizons WHERE (feed_position, id) >= (after_position, after_id)) THEN
        RETURN;
    ELSIF after_position >= feed_end
          AND (pg_is_in_recovery() OR current_setting('transaction_isolation') IN ('repeatable read', 'serializable')) THEN
        RAISE 'this cursor is ahead of what this standby or snapshot has; try again, or ask the primary in a new transaction'
            USING ERRCODE = 'serialization_failure';
    END IF;
    RAISE 'this cursor is from another database, or from commits that a failover or a restore has lost; read the views, then start again with no cursor'
        USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;

-- The first events of some projects between a cursor and the feed's end, in order. Each round reads twice
-- as deep, but only in the projects whose events so far all made the page, so none reads over two pages.
CREATE FUNCTION legwork._page_of_projects(project_ids bigint[], after_position bigint, after_id bigint, feed_end bigint,
                                          max_events int, OUT positions bigint[], OUT ids bigint[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    depth int := 1 + max_events / greatest(cardinality(project_ids), 1);
    owners bigint[];
BEGIN
    LOOP
        SELECT array_agg(page.feed_position), array_agg(page.id), array_agg(page.project) INTO positions, ids, owners
        FROM (SELECT * FROM unnest(positions, ids, owners) AS kept (feed_position, id, project)
              WHERE kept.project IN (SELECT unnest(owners) EXCEPT SELECT unnest(project_ids))
              UNION ALL
              SELECT own.* FROM unnest(project_ids) AS p (id), LATERAL (
                  SELECT e.feed_position, e.id, e.project FROM legwork._events e
                  -- With `project = p.id`, the planner may walk the whole feed and filter it.
                  WHERE (e.project, e.feed_position, e.id) > (p.id, after_position, after_id) AND e.project <= p.id
                    AND e.feed_position + 0 < feed_end
                  ORDER BY e.project, e.feed_position, e.id LIMIT depth) own
              ORDER BY feed_position, id LIMIT max_events) page;
        project_ids := ARRAY(SELECT owner FROM unnest(owners) AS owner GROUP BY owner HAVING count(*) = depth);
        EXIT WHEN project_ids = '{}' OR depth >= max_events;
        depth := 2 * depth;
    END LOOP;
END $$;

-- The same for some runs, within the given projects or all. It reads their projects' events from the time that they ran.
-- Sorting is off, and `project` is compared with an array, so that only the project's own index gives the order.
CREATE FUNCTION legwork._page_of_runs(runs bigint[], project_ids bigint[], after_position bigint, after_id bigint, feed_end bigint,
                                      max_events int, OUT positions bigint[], OUT ids bigint[])
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH spans AS (
        -- Claims do not write runs, so an attempt may know of a later event than its run does.
        SELECT r.project, unnest(range_agg(int8range(r.first_feed_position, greatest(r.feed_position, (
                   SELECT max(a.feed_position) FROM legwork._attempts a WHERE a.run = r.id)), '[]'))) AS span
        FROM unnest(runs) AS wanted (id), LATERAL (SELECT * FROM legwork._runs WHERE id = wanted.id OFFSET 0) r
        WHERE coalesce(r.project = ANY (project_ids), true) GROUP BY r.project
    )
    SELECT array_agg(page.feed_position), array_agg(page.id) INTO positions, ids
    FROM (SELECT own.* FROM spans s, LATERAL (
              SELECT e.feed_position, e.id FROM legwork._events e
              WHERE e.project = ANY (ARRAY[s.project]) AND e.feed_position < least(upper(s.span), feed_end) AND e.run = ANY (runs)
                -- A deletion may fall within another run's span, and is added below.
                AND e.change <> 'deleted'
                AND (e.feed_position, e.id) > (greatest(lower(s.span), after_position),
                                               CASE WHEN after_position >= lower(s.span) THEN after_id ELSE 0 END)
              ORDER BY e.project, e.feed_position, e.id LIMIT max_events) own
          WHERE upper(s.span) > after_position
          UNION ALL
          SELECT d.feed_position, d.event FROM legwork._deleted_runs d
          WHERE d.run = ANY (runs) AND coalesce(d.project = ANY (project_ids), true)
            AND (d.feed_position, d.event) > (after_position, after_id) AND d.feed_position < feed_end
          ORDER BY feed_position, id LIMIT max_events) page;
END $$;

-- The projects that have these names or owners, or had them when they were deleted. Null names mean all projects.
CREATE FUNCTION legwork._feed_projects(names text[], owners text[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    IF names IS NULL THEN
        RETURN NULL;
    END IF;
    names := ARRAY(SELECT unnest(names));
    IF array_position(names, NULL) IS NOT NULL THEN
        RAISE 'an item of projects must not be null' USING ERRCODE = 'null_value_not_allowed';
    END IF;
    RETURN ARRAY(
        SELECT id FROM legwork._projects WHERE name = ANY (names)
        UNION SELECT id FROM legwork._projects WHERE split_part(name, '/', 1) = ANY (owners) AND strpos(name, '/') > 0
        UNION SELECT id FROM legwork._deleted_projects
              WHERE name_hash = ANY (ARRAY(SELECT sha256(convert_to(unnest(names), 'UTF8'))))
        UNION SELECT id FROM legwork._deleted_projects
              WHERE owner = ANY (ARRAY(SELECT legwork._owner_account(unnest(owners) || '/'))));
END $$;

-- Events after a cursor, of the given projects and runs. Null means all.
--
-- A cursor is POSITION-ID. A long run's events outlive later ones that were pruned, and a reader that
-- starts among them has missed nothing, so their cursors add the serial of the newest horizon.
CREATE FUNCTION legwork._events_after(after text, max_events int, project_ids bigint[], runs bigint[], unsettled boolean)
RETURNS TABLE (cursor text, at timestamptz, project text, run bigint, job bigint, kind text, data jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    longest_text CONSTANT int := 4096;
    bytes_left bigint := 16 << 20;
    feed_end bigint := legwork._feed_end();
    after_position bigint := 0;
    after_id bigint := 0;
    known_serial bigint := 0;
    farthest legwork._horizons;
    missed boolean;
    positions bigint[];
    ids bigint[];
BEGIN
    IF max_events IS NULL OR max_events < 1 THEN
        RAISE 'max_events is %; expected 1 or more', max_events USING ERRCODE = 'invalid_parameter_value';
    END IF;
    max_events := least(max_events, 100000);
    IF cardinality(runs) > 1000 THEN
        RAISE 'found % items in runs; the limit is 1000', cardinality(runs) USING ERRCODE = 'program_limit_exceeded';
    ELSIF runs IS NOT NULL THEN
        runs := ARRAY(SELECT DISTINCT unnest(runs));
        IF array_position(runs, NULL) IS NOT NULL THEN
            RAISE 'an item of runs must not be null' USING ERRCODE = 'null_value_not_allowed';
        END IF;
    END IF;
    IF after !~ '^[0-7][0-9a-f]{15}-[0-7][0-9a-f]{15}(-[0-9]{1,18})?$' THEN
        RAISE 'after is not a cursor; expected NULL or a cursor that events() gave'
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF after IS NOT NULL THEN
        after_position := ('x' || left(after, 16))::bit(64)::bigint;
        after_id := ('x' || substr(after, 18, 16))::bit(64)::bigint;
        known_serial := coalesce(nullif(substr(after, 35), '')::bigint, 0);
        PERFORM legwork._require_known_cursor(after_position, after_id, feed_end);
    END IF;

    IF project_ids IS NULL THEN
        SELECT * INTO farthest FROM legwork._horizons h ORDER BY h.feed_position DESC, h.id DESC LIMIT 1;
        missed := after IS NOT NULL AND (farthest.feed_position, farthest.id) > (after_position, after_id) AND EXISTS (
            SELECT FROM legwork._horizons h
            WHERE h.serial > known_serial AND (h.feed_position + 0, h.id) > (after_position, after_id));
    ELSE
        SELECT h.feed_position, h.id, bool_or(h.serial > known_serial) OVER () INTO farthest.feed_position, farthest.id, missed
        FROM legwork._horizons h
        WHERE h.project = ANY (project_ids) AND (h.feed_position + 0, h.id) > (after_position, after_id)
        ORDER BY h.feed_position + 0 DESC, h.id DESC LIMIT 1;
    END IF;
    IF missed AND runs IS NOT NULL THEN
        -- A run's events are pruned with the run, so one that is still known has lost none.
        missed := cardinality(runs) > (
            SELECT count(*) FROM (SELECT r.project FROM legwork._runs r WHERE r.id = ANY (runs)
                                  UNION ALL SELECT d.project FROM legwork._deleted_runs d WHERE d.run = ANY (runs)) known
            WHERE coalesce(known.project = ANY (project_ids), true));
    END IF;
    IF after IS NOT NULL AND missed THEN
        RAISE 'events after this cursor have been pruned; read the views, then start again with no cursor'
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;

    IF unsettled THEN
        feed_end := 9223372036854775807;
    END IF;
    IF runs IS NOT NULL THEN
        SELECT * INTO positions, ids FROM legwork._page_of_runs(runs, project_ids, after_position, after_id, feed_end, max_events);
    ELSIF project_ids IS NOT NULL THEN
        SELECT * INTO positions, ids FROM legwork._page_of_projects(project_ids, after_position, after_id, feed_end, max_events);
    ELSE
        SELECT array_agg(page.feed_position), array_agg(page.id) INTO positions, ids
        FROM (SELECT e.feed_position, e.id FROM legwork._events e
              WHERE (e.feed_position, e.id) > (after_position, after_id) AND e.feed_position < feed_end
              ORDER BY e.feed_position, e.id LIMIT max_events) page;
    END IF;

    -- Rows are made as the loop asks for them, so those past the page's bytes cost nothing.
    FOR cursor, at, project, run, job, kind, data IN
        SELECT concat_ws('-', lpad(to_hex(e.feed_position), 16, '0'), lpad(to_hex(e.id), 16, '0'),
                         CASE WHEN (e.feed_position, e.id) < (farthest.feed_position, farthest.id)
                              THEN (SELECT max(h.serial) FROM legwork._horizons h) END),
               e.at, coalesce((SELECT p.name FROM legwork._projects p WHERE p.id = e.project),
                              (SELECT d.project_name FROM legwork._deleted_runs d WHERE d.run = e.run)), e.run, e.job,
               CASE WHEN e.job IS NULL THEN 'run.' ELSE 'job.' END || e.change,
               jsonb_strip_nulls(jsonb_build_object(
                   'status', CASE WHEN e.change NOT IN ('cancel_requested', 'retried', 'replaced', 'deleted') THEN e.change END,
                   -- 0.1.0 stored names of any length. `substr` unpacks only their start.
                   'key', substr(j.key, 1, longest_text), 'name', substr(j.name, 1, longest_text), 'attempt', e.attempt,
                   'runner', e.runner, CASE WHEN e.job IS NOT NULL AND e.change = 'running' THEN 'runner' ELSE 'reason' END,
                   substr(e.detail, 1, longest_text),
                   'workflow', r.workflow, 'sha', r.sha, 'placeholder', e.placeholder, 'allowed_failure', e.allowed_failure))
        FROM unnest(positions, ids) WITH ORDINALITY AS page (feed_position, id, place)
        CROSS JOIN LATERAL (SELECT * FROM legwork._events e WHERE e.feed_position = page.feed_position AND e.id = page.id OFFSET 0) e
        LEFT JOIN LATERAL (SELECT r.workflow, r.sha FROM legwork._runs r WHERE r.id = e.run OFFSET 0) r ON true
        LEFT JOIN LATERAL (
            (SELECT f.key, f.name FROM legwork._former_names f
             WHERE f.run = e.run AND f.job = e.job AND f.until > e.id AND e.change <> 'replaced' ORDER BY f.until LIMIT 1)
            UNION ALL
            -- This event is written just after its job was removed.
            (SELECT f.key, f.name FROM legwork._former_names f
             WHERE f.run = e.run AND f.job = e.job AND f.until < e.id AND e.change = 'replaced' ORDER BY f.until DESC LIMIT 1)
            UNION ALL
            SELECT n.key, j.name FROM legwork._jobs j JOIN legwork._nodes n ON n.run = j.run AND n.id = j.node WHERE j.id = e.job
            LIMIT 1) j ON true
        ORDER BY page.place
    LOOP
        RETURN NEXT;
        bytes_left := bytes_left - octet_length(data::text) - octet_length(project);
        EXIT WHEN bytes_left <= 0;
    END LOOP;
END $$;

CREATE FUNCTION legwork.events(after text DEFAULT NULL, max_events int DEFAULT 1000, projects text[] DEFAULT NULL,
                               runs bigint[] DEFAULT NULL, unsettled boolean DEFAULT false)
RETURNS TABLE (cursor text, at timestamptz, project text, run bigint, job bigint, kind text, data jsonb)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT * FROM legwork._events_after(after, coalesce(max_events, 1000), legwork._feed_projects(projects, NULL), runs, unsettled)
$$;
