-- $1 now, $2 how many. Attempts that ran out, then runs to review, which have no job. Only runs that can
-- be locked at once count, with their project's lock, or one open transaction would stop all sweeping.
SELECT * FROM (
    SELECT run, job, label_set, owner, project FROM legwork._attempts WHERE least(lease_until, deadline) <= $1
    UNION ALL
    (SELECT id, NULL, 0, 0, project FROM legwork._runs WHERE review_at <= $1 ORDER BY review_at)
    OFFSET 0) due
WHERE EXISTS (
    SELECT FROM legwork._runs r
    WHERE id = due.run
      AND (NOT uses_groups OR EXISTS (SELECT FROM legwork._project_locks WHERE project = r.project FOR NO KEY UPDATE SKIP LOCKED))
    FOR NO KEY UPDATE SKIP LOCKED)
LIMIT $2
