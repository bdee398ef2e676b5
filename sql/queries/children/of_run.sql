SELECT run, project, parent_run, job, token, is_nested, follow FROM legwork._children WHERE parent_run = $1
