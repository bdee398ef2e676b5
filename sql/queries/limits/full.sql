SELECT account FROM legwork._accounts WHERE running >= max_running
