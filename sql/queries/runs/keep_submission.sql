INSERT INTO legwork._submissions (run, workflow, context) VALUES ($1, $2, $3)
