-- $1 a run, $2 its parent. Whether the first waits for the second, and nothing that it waits for can ever move.
-- The runs of other projects are not locked, so this must be one snapshot.
WITH RECURSIVE reached (run) AS (
    SELECT $1::bigint
    UNION
    SELECT awaited.run FROM reached, LATERAL (
        SELECT (SELECT run FROM legwork._group_waiters WHERE project = own.project AND name = own.name ORDER BY place LIMIT 1)
        FROM legwork._group_waiters own WHERE own.run = reached.run
        UNION ALL
        SELECT coalesce(
            (SELECT run FROM legwork._group_waiters WHERE project = own.project AND name = own.name ORDER BY place LIMIT 1),
            (SELECT run FROM legwork._upcoming_jobs WHERE project = own.project AND name = own.name ORDER BY rank, is_ready DESC, job LIMIT 1))
        FROM legwork._upcoming_jobs own WHERE own.run = reached.run AND own.is_ready
        UNION ALL
        SELECT c.run FROM legwork._children c
        WHERE c.parent_run = reached.run AND (SELECT wait = 'child' AND token = c.token FROM legwork._jobs WHERE id = c.job)
    ) awaited (run)
)
SELECT CASE WHEN EXISTS (
    SELECT FROM reached WHERE CASE
        WHEN EXISTS (SELECT FROM legwork._attempts WHERE run = reached.run OFFSET 0)
          OR EXISTS (SELECT FROM legwork._ready WHERE run = reached.run OFFSET 0)
          OR EXISTS (SELECT FROM legwork._child_news WHERE parent_run = reached.run OFFSET 0) THEN true
        WHEN (SELECT finished_at IS NULL AND review_at <= '2000-01-01 UTC' IS NOT TRUE FROM legwork._runs WHERE id = reached.run)
          THEN EXISTS (SELECT FROM legwork._jobs WHERE run = reached.run AND wait IN ('delay', 'person') OFFSET 0)
        ELSE true END)
    THEN false ELSE $2 IN (TABLE reached) END
