DELETE FROM legwork._child_news WHERE parent_run = $1 RETURNING parent_run, job, is_reopened
