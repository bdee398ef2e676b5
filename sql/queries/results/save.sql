INSERT INTO legwork._results (run, workspace, job, step, ordinal, result, outputs)
SELECT * FROM unnest($1) AS t (run bigint, workspace bigint, job bigint, step int, ordinal int, result text, outputs text)
ON CONFLICT (run, workspace, step) DO UPDATE
SET job = excluded.job, ordinal = excluded.ordinal, result = excluded.result, outputs = excluded.outputs
