-- As take.sql for one job, among the runs up to :last_run. Without that end, the index compares every entry to the
-- end of its page, which is a twentieth of what a job costs.
DELETE FROM legwork._ready WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM legwork._ready
    WHERE label_set = :label_set AND project = :project AND owner = :owner AND dialect = :dialect AND mixed = :mixed AND rank = :rank
      AND (run, place, job) >= (:run, :place, :job) AND run <= :last_run
    ORDER BY run, place, job LIMIT 1 FOR UPDATE SKIP LOCKED))
RETURNING rank, run, place, job, node, since
