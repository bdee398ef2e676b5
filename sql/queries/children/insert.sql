INSERT INTO legwork._children (run, project, parent_run, job, token, is_nested, follow, family, runner)
VALUES (:run, :project, :parent_run, :job, :token, :is_nested, :follow, :family, :runner)
