-- $1 the batch's last job. Offers of the same key, call, labels and environment: first the leg that was dealt to
-- follow it, and then the others in their order.
SELECT o.job
FROM legwork._jobs last,
     LATERAL (SELECT key, caller, slots FROM legwork._nodes WHERE run = last.run AND id = last.node OFFSET 0) last_node,
     LATERAL (SELECT project, dialect, priority FROM legwork._runs WHERE id = last.run OFFSET 0) r,
     LATERAL ((SELECT run, node, id AS job FROM legwork._jobs j
               WHERE id = legwork._next_in_pack(last.policy) AND label_set = last.label_set
                 AND (SELECT true FROM legwork._ready WHERE run = last.run AND node = j.node AND job = j.id))
              UNION ALL
              (SELECT run, node, job FROM legwork._ready
               WHERE label_set = last.label_set AND project = r.project AND dialect = r.dialect COLLATE "C"
                 AND mixed = (last_node.slots = 'mixed') AND rank = ~r.priority AND run = last.run
               ORDER BY place, job)
              OFFSET 0) o
WHERE last.id = $1
  AND (SELECT n.key = last_node.key AND n.caller = last_node.caller FROM legwork._nodes n WHERE n.run = o.run AND n.id = o.node)
  AND (SELECT legwork._same_pack(j.policy, last.policy) FROM legwork._jobs j WHERE j.id = o.job)
LIMIT 16
