INSERT INTO legwork._ready (run, node, job, label_set, turn, project, rank, since, writer, capped, guarded, parked, mixed)
VALUES (:run, :node, :job, :label_set, :turn, :project, :rank, :since, :writer, :capped, :capped, :capped, false)
