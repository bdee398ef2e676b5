SELECT project FROM legwork._runs WHERE id = $1
