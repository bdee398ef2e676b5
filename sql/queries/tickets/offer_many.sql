INSERT INTO legwork._ready (run, node, job, label_set, turn, project, rank, since, writer, capped, guarded, parked, mixed)
SELECT *, capped, capped, false
FROM unnest($1) AS t (run bigint, node int, job bigint, label_set bigint, turn float8, project bigint, rank int,
                      since timestamptz, writer bigint, capped boolean)
