SELECT project_name, rules FROM legwork._runs WHERE id = $1
