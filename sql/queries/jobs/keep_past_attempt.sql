INSERT INTO legwork._past_attempts (run, job, key, name, matrix, run_attempt, attempt, status, batch, runner, token,
                                    reported, exit_code, outputs, error, started_at, finished_at, message,
                                    queued_at, labels, label_set)
SELECT j.run, j.id, n.key, j.name, j.matrix, :run_attempt, :attempt, :status, :batch, :runner, :token,
       :reported, :exit_code, :outputs, :error, :started_at, :finished_at, :message, :queued_at, j.labels, j.label_set
FROM legwork._jobs j, LATERAL (SELECT key FROM legwork._nodes WHERE run = j.run AND id = j.node OFFSET 0) n
WHERE j.id = :id
