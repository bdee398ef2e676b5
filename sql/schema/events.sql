-- Events after a cursor, of the given projects or of all. Only those of transactions older than
-- every one still open are shown, so a cursor cannot step over a late commit.
--
-- A cursor is MARK-ID. A long run's events outlive later ones that were pruned, and a reader that
-- starts among them has missed nothing, so their cursors add the serial of the newest horizon.
CREATE FUNCTION legwork._events_after(after text, max_events int, projects text[])
RETURNS TABLE (cursor text, at timestamptz, project text, run bigint, job bigint, kind text, data jsonb)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    settled bigint := legwork._settled_position(pg_snapshot_xmin(pg_current_snapshot())::text::bigint);
    after_position bigint := 0;
    after_id bigint := 0;
    known_serial bigint := 0;
    project_ids bigint[] := ARRAY(SELECT p.id FROM legwork._projects p WHERE p.name = ANY (projects));
    ahead legwork._horizons[];
    farthest legwork._horizons;
    page legwork._events[];
BEGIN
    IF max_events IS NULL OR max_events < 1 THEN
        RAISE 'max_events is %; expected 1 or more', max_events USING ERRCODE = 'invalid_parameter_value';
    END IF;
    max_events := least(max_events, 100000);
    IF after !~ '^[0-7][0-9a-f]{15}-[0-7][0-9a-f]{15}(-[0-9]{1,18})?$' THEN
        RAISE 'after is not a cursor; expected NULL or a cursor that events() gave'
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF after IS NOT NULL THEN
        after_position := ('x' || left(after, 16))::bit(64)::bigint;
        after_id := ('x' || substr(after, 18, 16))::bit(64)::bigint;
        known_serial := coalesce(nullif(substr(after, 35), '')::bigint, 0);
    END IF;

    IF projects IS NULL THEN
        ahead := ARRAY(SELECT h FROM legwork._horizons h WHERE (h.feed_position, h.id) > (after_position, after_id));
        page := ARRAY(SELECT e FROM legwork._events e
                      WHERE (e.feed_position, e.id) > (after_position, after_id) AND e.feed_position < settled
                      ORDER BY e.feed_position, e.id LIMIT max_events);
    ELSE
        ahead := ARRAY(SELECT h FROM legwork._horizons h
                       WHERE h.project = ANY (project_ids) AND (h.feed_position, h.id) > (after_position, after_id));
        page := ARRAY(SELECT own.e FROM unnest(project_ids) AS p (id), LATERAL (
                          SELECT e, e.feed_position, e.id FROM legwork._events e
                          WHERE e.project = p.id AND (e.feed_position, e.id) > (after_position, after_id) AND e.feed_position < settled
                          ORDER BY e.feed_position, e.id LIMIT max_events) own
                      ORDER BY own.feed_position, own.id LIMIT max_events);
    END IF;
    IF after IS NOT NULL AND EXISTS (SELECT FROM unnest(ahead) h WHERE h.serial > known_serial) THEN
        RAISE 'events after this cursor have been pruned; read the views, then start again with no cursor'
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    SELECT * INTO farthest FROM unnest(ahead) h ORDER BY h.feed_position DESC, h.id DESC LIMIT 1;

    RETURN QUERY
    SELECT concat_ws('-', lpad(to_hex(e.feed_position), 16, '0'), lpad(to_hex(e.id), 16, '0'),
                     CASE WHEN (e.feed_position, e.id) < (farthest.feed_position, farthest.id)
                          THEN (SELECT max(h.serial) FROM legwork._horizons h) END),
           e.at, (SELECT p.name FROM legwork._projects p WHERE p.id = e.project), e.run, e.job,
           CASE WHEN e.job IS NULL THEN 'run.' ELSE 'job.' END || e.change,
           jsonb_strip_nulls(jsonb_build_object(
               'status', CASE WHEN e.change NOT IN ('cancel_requested', 'retried', 'replaced') THEN e.change END,
               'key', j.key, 'name', j.name, 'attempt', e.attempt,
               CASE WHEN e.job IS NOT NULL AND e.change = 'running' THEN 'runner' ELSE 'reason' END, e.detail))
    FROM unnest(page) AS e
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
    ORDER BY e.feed_position, e.id;
END $$;

CREATE FUNCTION legwork.events(after text DEFAULT NULL, max_events int DEFAULT 1000)
RETURNS TABLE (cursor text, at timestamptz, project text, run bigint, job bigint, kind text, data jsonb)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT * FROM legwork._events_after(after, max_events, NULL)
$$;
