UPDATE legwork._projects SET name = name WHERE id = (SELECT project FROM legwork._runs WHERE id = $1) RETURNING id
