-- The next offers of a queue, without locks: locking every head would write many times the WAL.
SELECT label_set, project, owner, dialect, mixed, rank, run, place, job, node, since FROM legwork._ready
WHERE label_set = :label_set AND project = :project AND owner = :owner AND dialect = :dialect AND mixed = :mixed
  AND (rank, run, place, job) >= (:rank, :run, :place, :job)
ORDER BY rank, run, place, job LIMIT :count
