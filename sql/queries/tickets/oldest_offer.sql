-- $1 run, $2 node, $3 a time that is old enough to end the search. It starts from the last job,
-- since claims leave their dead rows among the first.
SELECT coalesce(
    (SELECT since FROM legwork._ready WHERE run = $1 AND node = $2 AND label_set <> 0 AND since <= $3 ORDER BY job DESC LIMIT 1),
    (SELECT min(since) FROM legwork._ready WHERE run = $1 AND node = $2 AND label_set <> 0))
