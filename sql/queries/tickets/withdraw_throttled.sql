DELETE FROM legwork._throttled WHERE run = $1 AND node = $2 AND turn = $4 AND job = $3
