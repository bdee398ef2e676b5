SELECT max_running FROM legwork._accounts WHERE account = $1 AND max_running IS NOT NULL
