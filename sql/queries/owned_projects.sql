-- The projects $1, and those of the owners $2.
SELECT unnest($1) UNION SELECT name FROM legwork._projects WHERE split_part(name, '/', 1) = ANY ($2) AND strpos(name, '/') > 0
