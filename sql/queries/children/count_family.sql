SELECT count(*) FROM legwork._children WHERE family = $1
