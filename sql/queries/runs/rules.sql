SELECT rules FROM legwork._runs WHERE id = $1
