-- $1 run, $2 its owner, as in take_offer.sql.
UPDATE legwork._runs SET feed_position = feed_position
WHERE id = (SELECT id FROM legwork._runs WHERE id = $1 AND legwork._owner_account(project_name) = $2 FOR NO KEY UPDATE SKIP LOCKED)
