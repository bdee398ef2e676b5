SELECT account, max_running IS NOT NULL, weight FROM legwork._accounts WHERE max_running IS NOT NULL OR weight IS NOT NULL
