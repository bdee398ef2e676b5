SELECT FROM legwork._forget_run($1)
