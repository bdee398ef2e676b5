-- $1 run, $2 node, $3 job, $4 the owner whose limit the claim has counted it into.
DELETE FROM legwork._ready WHERE ctid = (
    SELECT ctid FROM legwork._ready WHERE run = $1 AND node = $2 AND job = $3 AND owner = $4 FOR UPDATE SKIP LOCKED)
