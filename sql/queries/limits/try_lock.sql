SELECT max_running - running FROM legwork._accounts WHERE account = $1 AND max_running IS NOT NULL
FOR NO KEY UPDATE SKIP LOCKED
