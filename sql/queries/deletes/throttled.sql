DELETE FROM legwork._throttled WHERE run = ANY ($1)
