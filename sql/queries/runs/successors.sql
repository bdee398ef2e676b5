-- $1 project, $2 run. The runs that came next, leaving out those that were never approved or had no job.
SELECT id, rules, (SELECT policy FROM legwork._jobs WHERE id = r.root) AS policy
FROM (SELECT * FROM legwork._runs WHERE project_name = $1 AND id > $2 ORDER BY id LIMIT 10000) r
WHERE approval IS DISTINCT FROM 'awaited' AND jobs > 0
