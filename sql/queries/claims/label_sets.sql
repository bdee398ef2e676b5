-- The label sets that a runner covers. $1 its labels, $2 their hashes.
SELECT label_set FROM legwork._label_sets WHERE anchor = ANY ($2) AND labels <@ $1
