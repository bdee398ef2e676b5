DELETE FROM legwork._accounts WHERE account = $1
