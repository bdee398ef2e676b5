INSERT INTO legwork._ready (run, node, job, label_set, place, project, owner, dialect, rank, since, writer, mixed)
VALUES (:run, :node, :job, :label_set, :place, :project, :owner, :dialect, :rank, :since, :writer, :mixed)
