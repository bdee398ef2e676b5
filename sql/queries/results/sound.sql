SELECT workspace FROM legwork._results WHERE job = $1 AND result IN ('success', 'skipped')
