SELECT NOT EXISTS (SELECT FROM legwork._locks WHERE run = $1 AND is_first = false AND job = $2)
