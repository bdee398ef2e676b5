-- $1 old name, $2 new name. The keys are locked in order, since another rename may need the same ones.
UPDATE legwork._keys SET projects = array_replace(array_remove(projects, $2), $1, $2), renamed_at = clock_timestamp()
WHERE hash = ANY (ARRAY(SELECT hash FROM legwork._keys WHERE $1 = ANY (projects) ORDER BY hash FOR NO KEY UPDATE))
