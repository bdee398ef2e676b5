DELETE FROM legwork._attempts WHERE run = ANY ($1) RETURNING feed_position, label_set, owner, project
