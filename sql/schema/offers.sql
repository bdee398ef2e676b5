-- Steps through the index from one project and label set to the next, so a backlog costs nothing.
-- The index is partial, and `project + 0 > 0` lets the planner use it without bounding the scan.
CREATE FUNCTION legwork.offers() RETURNS TABLE (project text, labels text[], jobs int)
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE queues AS (
        (SELECT r.project, r.label_set FROM legwork._ready r WHERE r.parked = (SELECT false) AND r.project + 0 > 0
         ORDER BY r.project, r.label_set LIMIT 1)
        UNION ALL
        SELECT following.* FROM queues q, LATERAL (
            SELECT r.project, r.label_set FROM legwork._ready r
            WHERE r.parked = (SELECT false) AND r.project + 0 > 0 AND (r.project, r.label_set) > (q.project, q.label_set)
            ORDER BY r.project, r.label_set LIMIT 1) following
    )
    SELECT (SELECT p.name FROM legwork._projects p WHERE p.id = q.project),
           (SELECT l.labels FROM legwork._label_sets l WHERE l.label_set = q.label_set LIMIT 1),
           (SELECT count(*)::int FROM (SELECT FROM legwork._ready r
                                       WHERE r.parked = (SELECT false) AND r.project = q.project AND r.label_set = q.label_set LIMIT 100) few)
    FROM queues q WHERE q.label_set <> 0;
END $$;
