-- $1 the batch's last job. Offers of the same key, call, labels and environment.
SELECT o.job
FROM legwork._jobs last,
     LATERAL (SELECT key, caller FROM legwork._nodes WHERE run = last.run AND id = last.node OFFSET 0) last_node,
     LATERAL (SELECT * FROM legwork._ready WHERE run = last.run ORDER BY node, job OFFSET 0) o
WHERE last.id = $1 AND o.label_set + 0 = last.label_set
  AND (SELECT n.key = last_node.key AND n.caller = last_node.caller FROM legwork._nodes n WHERE n.run = o.run AND n.id = o.node)
  AND (SELECT legwork._same_pack(j.policy, last.policy) FROM legwork._jobs j WHERE j.id = o.job)
LIMIT 16
