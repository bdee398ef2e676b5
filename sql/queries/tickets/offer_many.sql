INSERT INTO legwork._ready (run, node, job, label_set, place, project, owner, dialect, rank, since, writer, mixed)
SELECT * FROM unnest($1) AS t (run bigint, node int, job bigint, label_set bigint, place float8, project bigint,
                               owner bigint, dialect text, rank int, since timestamptz, writer bigint, mixed boolean)
