-- Steps through the index from one label set, project and dialect to the next, so a backlog costs nothing.
-- The index is partial, and `project + 0 > 0` lets the planner use it without bounding the scan.
CREATE FUNCTION legwork.offers_by_dialect()
RETURNS TABLE (project text, labels text[], dialect text, jobs int, limits bigint[], rooms int[])
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE queues AS (
        (SELECT r.label_set, r.project, r.dialect, r.owner FROM legwork._ready r WHERE r.project + 0 > 0
         ORDER BY r.label_set, r.project, r.dialect LIMIT 1)
        UNION ALL
        SELECT following.* FROM queues q, LATERAL (
            SELECT r.label_set, r.project, r.dialect, r.owner FROM legwork._ready r
            WHERE r.project + 0 > 0 AND (r.label_set, r.project, r.dialect) > (q.label_set, q.project, q.dialect)
            ORDER BY r.label_set, r.project, r.dialect LIMIT 1) following
    )
    SELECT (SELECT p.name FROM legwork._projects p WHERE p.id = q.project), s.labels, q.dialect COLLATE "default",
           (SELECT count(*)::int FROM (SELECT FROM legwork._ready r
                                       WHERE r.label_set = q.label_set AND r.project = q.project AND r.dialect = q.dialect
                                       LIMIT under.room) few),
           coalesce(under.limits, '{}'), coalesce(under.rooms, '{}')
    FROM queues q,
         LATERAL (SELECT l.labels, l.accounts FROM legwork._label_sets l WHERE l.label_set = q.label_set LIMIT 1) s,
         LATERAL (SELECT least(min(a.max_running - a.running), 100) AS room,
                         array_agg(a.account) AS limits, array_agg(a.max_running - a.running) AS rooms
                  FROM legwork._accounts a
                  WHERE a.account = ANY (s.accounts || q.owner || q.project) AND a.max_running IS NOT NULL) under
    WHERE under.room > 0;
END $$;

CREATE FUNCTION legwork.offers() RETURNS TABLE (project text, labels text[], jobs int)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT o.project, o.labels, least(sum(o.jobs), min(tightest.room), 100)::int
    FROM legwork.offers_by_dialect() o, LATERAL (SELECT min(room) AS room FROM unnest(o.rooms) room) tightest
    GROUP BY o.project, o.labels
$$;

CREATE FUNCTION legwork.draining_runners() RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT runner FROM legwork._draining $$;
