INSERT INTO legwork._upcoming_jobs (project, name, rank, is_ready, run, job)
SELECT * FROM unnest($1) AS t (project bigint, name text, rank bigint, is_ready boolean, run bigint, job bigint)
ON CONFLICT (job) DO UPDATE SET is_ready = excluded.is_ready WHERE _upcoming_jobs.is_ready <> excluded.is_ready
