-- $1 run, $2 its branch, or null to take it out of the reach of newer runs.
UPDATE legwork._runs SET branch = encode(sha256(convert_to($2, 'UTF8')), 'hex') WHERE id = $1 AND (branch IS NULL) <> ($2 IS NULL)
