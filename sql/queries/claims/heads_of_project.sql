-- As heads.sql, within the project $7. The subselect hides `false` from the planner, which on a small
-- table would take the index by label set, and later walk past other projects.
SELECT rank, turn, job, run, node, project, mixed, capped, since FROM legwork._ready
WHERE parked = (SELECT false) AND project = $7 AND label_set = $1 AND guarded = $2 AND (rank, turn, job) >= ($4, $5, $6)
ORDER BY rank, turn, job LIMIT $3
