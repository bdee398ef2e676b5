-- $1 project, $2 group, $3 whether it must be ready.
SELECT project, name, rank, is_ready, run, job FROM legwork._upcoming_jobs
WHERE project = $1 AND name = $2 AND (is_ready OR NOT $3) ORDER BY rank, is_ready DESC, job LIMIT 1
