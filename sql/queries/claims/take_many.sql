DELETE FROM legwork._ready WHERE ctid = ANY (ARRAY(
    SELECT head.ctid FROM unnest($1) AS q (label_set bigint, project bigint, owner bigint, dialect text, mixed boolean, rank int, run bigint,
                                           place float8, job bigint, count bigint), LATERAL (
        SELECT ctid FROM legwork._ready
        WHERE label_set = q.label_set AND project = q.project AND owner = q.owner AND dialect = q.dialect AND mixed = q.mixed
          AND (rank, run, place, job) >= (q.rank, q.run, q.place, q.job)
        ORDER BY rank, run, place, job LIMIT q.count FOR UPDATE SKIP LOCKED) head))
RETURNING label_set, project, owner, dialect, mixed, rank, run, place, job, node, since
