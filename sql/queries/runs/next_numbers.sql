-- $1 project, whose row is held, $2 workflow. What insert.sql is about to give the run.
SELECT nextval('legwork._runs_id_seq') AS id,
       1 + coalesce((SELECT latest FROM legwork._run_numbers
                     WHERE project = $1 AND workflow = sha256(convert_to(coalesce($2, ''), 'UTF8'))), 0) AS number
