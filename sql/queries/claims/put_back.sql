-- Offers that a claim took, and then had no room for in its answer.
INSERT INTO legwork._ready (run, node, job, label_set, turn, project, rank, since, writer, capped, guarded, parked, mixed)
SELECT *, false, false, false, false
FROM unnest($1) AS t (run bigint, node int, job bigint, label_set bigint, turn float8, project bigint, rank int,
                      since timestamptz, writer bigint)
