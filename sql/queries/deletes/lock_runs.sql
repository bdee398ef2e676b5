-- $1 project's name, $2 the last run that was taken, $3 how many to take.
SELECT id FROM legwork._runs WHERE (project_name, id) > ($1, $2) AND project_name <= $1
ORDER BY project_name, id LIMIT $3 FOR UPDATE
