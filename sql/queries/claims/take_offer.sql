-- $1 run, $2 node, $3 job.
DELETE FROM legwork._ready WHERE ctid = (
    SELECT ctid FROM legwork._ready WHERE run = $1 AND node = $2 AND job = $3 FOR UPDATE SKIP LOCKED)
