-- The running jobs of the account $1, which is of the kind $2.
SELECT coalesce(CASE $2
    WHEN 'project' THEN (SELECT sum((SELECT count(*) FROM legwork._attempts a WHERE a.run = r.id))
                         FROM legwork._runs r WHERE r.project = $1 AND r.finished_at IS NULL)
    WHEN 'owner' THEN (SELECT count(*) FROM legwork._attempts WHERE owner = $1)
    ELSE (SELECT sum(jobs) FROM (SELECT label_set, count(*) AS jobs FROM legwork._attempts GROUP BY label_set OFFSET 0) a
          WHERE (SELECT $1 = ANY (accounts) FROM legwork._label_sets WHERE label_set = a.label_set LIMIT 1)) END, 0)::int
