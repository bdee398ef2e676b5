SELECT accounts FROM legwork._label_sets WHERE label_set = $1 LIMIT 1
