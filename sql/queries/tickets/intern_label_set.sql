-- $1 label set, $2 labels, $3 the hash of each label, $4 their accounts.
-- A set is filed under its rarest label, so that a
-- claim does not read every set that has `linux` in it.
INSERT INTO legwork._label_sets (label_set, labels, accounts, anchor)
SELECT $1, $2, $4, (SELECT a.anchor FROM unnest($3) AS a (anchor)
                ORDER BY (SELECT count(*) FROM (SELECT FROM legwork._label_sets l WHERE l.anchor = a.anchor LIMIT 100) few)
                LIMIT 1)
WHERE NOT EXISTS (SELECT FROM legwork._label_sets WHERE label_set = $1)
