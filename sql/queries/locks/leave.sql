-- Takes the jobs of the run $1 with ids from $2 to $3 out of line. Gives each job that moves up to a first place.
WITH gone AS (
    DELETE FROM legwork._locks WHERE ctid = ANY (ARRAY(
        SELECT own.ctid FROM unnest('{false, true}'::boolean[]) AS either, LATERAL (
            SELECT ctid FROM legwork._locks WHERE run = $1 AND is_first = either AND job BETWEEN $2 AND $3 OFFSET 0) own))
    RETURNING project, workspace, place, is_first
)
UPDATE legwork._locks SET is_first = true WHERE ctid = ANY (ARRAY(
    SELECT heir.ctid FROM gone, LATERAL (
        SELECT ctid FROM legwork._locks
        WHERE project = gone.project AND workspace = gone.workspace AND place > gone.place ORDER BY place LIMIT 1) heir
    WHERE gone.is_first))
RETURNING run, job
