INSERT INTO legwork._past_attempts (run, job, key, name, matrix, run_attempt, attempt, status, batch, runner, token,
                                    reported, exit_code, outputs, error, started_at, finished_at, message)
SELECT j.run, j.id, n.key, j.name, j.matrix, :run_attempt, :attempt, :status, :batch, :runner, :token,
       :reported, :exit_code, :outputs, :error, :started_at, :finished_at, :message
FROM legwork._jobs j, LATERAL (SELECT key FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n
WHERE j.id = :id
