-- $1 name. Writes the row, as runs/enter_project.sql does.
UPDATE legwork._projects SET name = name WHERE name = $1 RETURNING id
