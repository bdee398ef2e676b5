SELECT weight = coalesce($2, weight) FROM legwork._accounts WHERE account = $1 AND weight IS NOT NULL
