-- The label sets that a runner may take. $1 its labels, $2 their hashes, $3 those that it requires, if any.
SELECT label_set, accounts FROM legwork._label_sets WHERE anchor = ANY ($2) AND labels <@ $1 AND coalesce(labels && $3, true)
