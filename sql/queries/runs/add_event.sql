INSERT INTO legwork._events (feed_position, at, project, run, job, attempt, change, detail)
VALUES (:feed_position, :at, :project, :run, :job, :attempt, :change, :detail)
