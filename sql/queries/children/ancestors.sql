-- $1 run. That run, then its parent, and so on as far as they are stored.
WITH RECURSIVE ancestors (run) AS (
    SELECT $1::bigint
    UNION ALL
    SELECT (SELECT c.parent_run FROM legwork._children c WHERE c.run = a.run) FROM ancestors a WHERE a.run IS NOT NULL
)
SELECT r.project, r.ref AS git_ref, coalesce(c.is_nested, false) AS is_nested, coalesce(c.family, r.id) AS family
FROM ancestors a
CROSS JOIN LATERAL (SELECT id, project, ref FROM legwork._runs WHERE id = a.run OFFSET 0) r
LEFT JOIN LATERAL (SELECT is_nested, family FROM legwork._children WHERE run = a.run OFFSET 0) c ON true
