-- $1 run. Locks it with its project's lock, but never waits, or one open transaction would stop all sweeping.
SELECT project_name FROM legwork._runs r
WHERE id = $1
  AND (NOT uses_groups OR EXISTS (SELECT FROM legwork._project_locks WHERE project = r.project FOR NO KEY UPDATE SKIP LOCKED))
FOR NO KEY UPDATE SKIP LOCKED
