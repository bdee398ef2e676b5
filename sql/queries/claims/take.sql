-- The project may have moved to another owner since the claim learnt of this queue, and so be under another limit.
DELETE FROM legwork._ready WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._ready
    WHERE label_set = :label_set AND project = :project AND owner = :owner AND dialect = :dialect AND mixed = :mixed
      AND (rank, run, place, job) >= (:rank, :run, :place, :job)
    ORDER BY rank, run, place, job LIMIT :count FOR UPDATE SKIP LOCKED))
RETURNING label_set, project, owner, dialect, mixed, rank, run, place, job, node, since
