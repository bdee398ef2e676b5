-- $1 project, $2 branch, $3 commit.
SELECT id FROM legwork._runs
WHERE project = $1 AND branch = encode(sha256(convert_to($2, 'UTF8')), 'hex') AND finished_at IS NULL
  AND (legwork._commit(rules) = $3) IS NOT TRUE
