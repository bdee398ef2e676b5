-- $1 run, $2 rank, $3 this transaction. Says whether it met an offer of another rank, even one that a claim then took.
WITH moved AS (UPDATE legwork._ready SET rank = $2, writer = $3 WHERE run = $1 AND rank <> $2)
SELECT true FROM legwork._ready WHERE run = $1 AND rank <> $2 LIMIT 1
