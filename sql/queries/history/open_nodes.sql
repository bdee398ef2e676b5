-- $1 run. No row if only a person can move it.
SELECT id, (SELECT node FROM legwork._jobs WHERE id = n.caller) AS "outer", waits_for, cap
FROM legwork._nodes n
WHERE run = $1 AND phase <> 'ended' AND (SELECT status = 'queued' FROM legwork._runs WHERE id = $1)
