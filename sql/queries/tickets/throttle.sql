INSERT INTO legwork._throttled (run, node, job, label_set, place, mixed)
SELECT * FROM unnest($1) AS t (run bigint, node int, job bigint, label_set bigint, place float8, mixed boolean)
