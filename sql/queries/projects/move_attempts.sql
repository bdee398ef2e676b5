-- $1 project, $2 its new owner.
UPDATE legwork._attempts SET owner = $2
WHERE run = ANY (ARRAY(SELECT id FROM legwork._runs WHERE project = $1 AND finished_at IS NULL))
