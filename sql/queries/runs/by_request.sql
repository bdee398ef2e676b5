SELECT id, number, file_hash FROM legwork._runs WHERE project = $1 AND request = $2
