SELECT FROM legwork._remove_runs($1)
