INSERT INTO legwork._throttled (run, node, job, label_set, turn, mixed)
SELECT * FROM unnest($1) AS t (run bigint, node int, job bigint, label_set bigint, turn float8, mixed boolean)
