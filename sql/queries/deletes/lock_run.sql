SELECT id FROM legwork._runs WHERE id = $1 FOR UPDATE
