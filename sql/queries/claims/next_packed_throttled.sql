-- $1 the batch's last job. The first throttled leg of its matrix that has its labels and environment.
SELECT h.job
FROM legwork._jobs last,
     LATERAL (SELECT job, label_set FROM legwork._throttled WHERE run = last.run AND node = last.node ORDER BY place, job OFFSET 0) h
WHERE last.id = $1 AND h.label_set = last.label_set
  AND (SELECT legwork._same_pack(j.policy, last.policy) FROM legwork._jobs j WHERE j.id = h.job)
LIMIT 1
