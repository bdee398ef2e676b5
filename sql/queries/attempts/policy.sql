-- The policy of the job $2 of the run $1, if the token $3 holds it, and the runner $4 if one is given.
SELECT policy FROM legwork._jobs
WHERE id = $2 AND EXISTS (SELECT FROM legwork._attempts WHERE run = $1 AND job = $2 AND token = $3 AND runner = coalesce($4, runner))
