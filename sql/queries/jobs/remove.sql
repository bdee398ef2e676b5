WITH removed AS (DELETE FROM legwork._jobs WHERE id = $1 RETURNING run, node, name, scope)
INSERT INTO legwork._former_names (run, job, until, key, name)
SELECT j.run, $1, nextval('legwork._events_id_seq'), (SELECT key FROM legwork._nodes WHERE run = j.run AND id = j.node), j.name
FROM removed j WHERE j.scope IS NULL
