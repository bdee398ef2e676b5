-- Where a listed job stands, read without a lock.
SELECT j.run, j.node, j.place, j.labels, j.status, r.project, r.project_name, r.dialect, j.label_set, n.slots,
       EXISTS (SELECT FROM legwork._attempts a WHERE a.run = j.run AND a.job = j.id) AS running,
       (SELECT o.label_set FROM legwork._ready o WHERE o.run = j.run AND o.node = j.node AND o.job = j.id) AS offered_in,
       EXISTS (SELECT FROM legwork._throttled h WHERE h.run = j.run AND h.node = j.node AND h.place = j.place AND h.job = j.id) AS throttled,
       -- Only a job without an offer needs to know, and the search would pass every piece that is reserved.
       CASE WHEN EXISTS (SELECT FROM legwork._ready o WHERE o.run = j.run AND o.node = j.node AND o.job = j.id) THEN false
            ELSE EXISTS (SELECT FROM legwork._ready o WHERE o.run = j.run AND o.node = j.node AND o.label_set <> 0)
       END AS can_trade
FROM legwork._jobs j
CROSS JOIN LATERAL (SELECT * FROM legwork._runs WHERE id = j.run OFFSET 0) r
CROSS JOIN LATERAL (SELECT * FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n
WHERE j.id = $1 AND j.scope IS NULL
