-- Steps through the index from one label set and project to the next, so a backlog costs nothing.
-- The index is partial, and `project + 0 > 0` lets the planner use it without bounding the scan.
CREATE FUNCTION legwork.offers() RETURNS TABLE (project text, labels text[], jobs int)
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE queues AS (
        (SELECT r.label_set, r.project, r.owner FROM legwork._ready r WHERE r.project + 0 > 0
         ORDER BY r.label_set, r.project LIMIT 1)
        UNION ALL
        SELECT following.* FROM queues q, LATERAL (
            SELECT r.label_set, r.project, r.owner FROM legwork._ready r
            WHERE r.project + 0 > 0 AND (r.label_set, r.project) > (q.label_set, q.project)
            ORDER BY r.label_set, r.project LIMIT 1) following
    )
    SELECT (SELECT p.name FROM legwork._projects p WHERE p.id = q.project), s.labels,
           (SELECT count(*)::int FROM (SELECT FROM legwork._ready r WHERE r.label_set = q.label_set AND r.project = q.project
                                       LIMIT limits.room) few)
    FROM queues q,
         LATERAL (SELECT l.labels, l.accounts FROM legwork._label_sets l WHERE l.label_set = q.label_set LIMIT 1) s,
         LATERAL (SELECT least(min(a.max_running - a.running), 100) AS room FROM legwork._accounts a
                  WHERE a.account = ANY (s.accounts || q.owner || q.project)) limits
    WHERE limits.room > 0;
END $$;
