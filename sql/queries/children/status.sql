SELECT status FROM legwork._runs WHERE id = $1
