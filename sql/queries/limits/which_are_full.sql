SELECT account, running >= max_running FROM legwork._accounts WHERE account = ANY ($1) AND max_running IS NOT NULL
