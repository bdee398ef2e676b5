-- As lock_project.sql, for those of the projects $1 whose lock is free.
UPDATE legwork._project_locks SET project = project
WHERE project = ANY (ARRAY(SELECT project FROM legwork._project_locks WHERE project = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED))
RETURNING project
