-- $1 run, $2 nodes, whose jobs come back in that order.
SELECT j.* FROM unnest($2) AS wanted, LATERAL (
    SELECT id AS job, name, attempt FROM legwork._jobs WHERE run = $1 AND node = wanted OFFSET 0) j
