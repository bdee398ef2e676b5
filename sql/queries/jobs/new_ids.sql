-- $1 how many, $2 their run, $3 hashes of jobs' names. The durations come along, so that a completion which expands a
-- matrix needs no statement for them. They are 0 where nothing is known, and null if the project keeps the written order.
SELECT ARRAY(SELECT nextval('legwork._job_ids') FROM generate_series(1, $1)),
       (SELECT ARRAY(SELECT coalesce((SELECT round(least(seconds, 1e9)::numeric)::int FROM legwork._live_durations
                                      WHERE (project, workflow_hash, name_hash) = (r.project, r.workflow_hash, wanted)), 0)
                     FROM unnest($3) AS wanted
                     WHERE EXISTS (SELECT FROM legwork._durations WHERE project = r.project AND workflow_hash = r.workflow_hash))
        FROM (SELECT project, legwork._name_hash(coalesce(workflow, '')) AS workflow_hash FROM legwork._runs
              WHERE id = $2 AND cardinality($3) > 0 OFFSET 0) r
        WHERE (SELECT reorder FROM legwork._projects WHERE id = r.project))
