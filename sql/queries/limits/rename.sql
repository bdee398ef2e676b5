UPDATE legwork._accounts SET name = $2 WHERE account = $1
