SELECT body FROM legwork._texts WHERE run = $1 AND id = (SELECT scope_text FROM legwork._nodes WHERE run = $1 AND id = $2)
