-- $1 project, whose runs are gone, $2 its name, $3 its owner. Its events keep the name until they are pruned.
WITH named AS (
    UPDATE legwork._deleted_runs d SET project_name = $2
    FROM (SELECT run FROM legwork._events WHERE project = $1 OFFSET 0) e WHERE d.run = ANY (ARRAY[e.run])
), waiters AS (
    DELETE FROM legwork._group_waiters WHERE project = $1
), upcoming AS (
    DELETE FROM legwork._upcoming_jobs WHERE project = $1
), locks AS (
    DELETE FROM legwork._locks WHERE project = $1
), numbers AS (
    DELETE FROM legwork._run_numbers WHERE project = $1
), usage AS (
    DELETE FROM legwork._usage WHERE project = $1
), durations AS (
    DELETE FROM legwork._durations WHERE project = $1
), lock AS (
    DELETE FROM legwork._project_locks WHERE project = $1
), own AS (
    DELETE FROM legwork._projects WHERE id = $1
)
INSERT INTO legwork._deleted_projects (id, owner, name_hash) VALUES ($1, $3, sha256(convert_to($2, 'UTF8')))
