INSERT INTO legwork._child_news (parent_run, job, is_reopened) VALUES (:parent_run, :job, :is_reopened)
