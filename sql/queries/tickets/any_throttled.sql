SELECT EXISTS (SELECT FROM legwork._throttled WHERE run = $1 AND node = $2)
