DELETE FROM legwork._throttled WHERE run = $1 AND node = $2 AND place = $4 AND job = $3
