-- Those of the runs $1 that have no attempt.
SELECT id FROM (SELECT unnest($1) AS id) wanted WHERE (SELECT true FROM legwork._attempts WHERE run = wanted.id LIMIT 1) IS NULL
