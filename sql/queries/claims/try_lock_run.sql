UPDATE legwork._runs SET feed_position = feed_position
WHERE id = (SELECT id FROM legwork._runs WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)
