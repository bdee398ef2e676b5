-- $1 project, $2 run, $3 job, $4 workspaces. Says whether the job is first in line for them all.
WITH joined AS (
    INSERT INTO legwork._locks (project, workspace, place, run, job, is_first)
    SELECT $1, wanted, coalesce(last_place, 0) + 1, $2, $3, last_place IS NULL
    FROM unnest($4) AS wanted, LATERAL (SELECT (
        SELECT place FROM legwork._locks WHERE project = $1 AND workspace = wanted ORDER BY place DESC LIMIT 1) OFFSET 0) line (last_place)
    RETURNING is_first
)
SELECT coalesce(bool_and(is_first), true) FROM joined
