SELECT project_name, uses_groups FROM legwork._runs WHERE id = $1
