-- As heads.sql for one offer, among the runs up to :last_run, for the reason that take_near.sql gives.
SELECT rank, run, place, job, node, since FROM legwork._ready
WHERE label_set = :label_set AND project = :project AND owner = :owner AND dialect = :dialect AND mixed = :mixed AND rank = :rank
  AND (run, place, job) >= (:run, :place, :job) AND run <= :last_run
ORDER BY run, place, job LIMIT 1
