-- $1 runs. Says whether it met an offer, even one that a claim then took.
WITH removed AS (DELETE FROM legwork._ready WHERE run = ANY ($1))
SELECT true FROM legwork._ready WHERE run = ANY ($1) LIMIT 1
