-- $1 project, $2 its new name. Changes nothing if that is in use.
UPDATE legwork._projects SET name = $2 WHERE id = $1 AND NOT EXISTS (SELECT FROM legwork._projects WHERE name = $2)
