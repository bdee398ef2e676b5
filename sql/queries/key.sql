-- IS TRUE keeps a plan made on a small table off the index of names, which it would read whole.
SELECT name, kind, labels, projects, owners, dialects, requires
FROM legwork._keys WHERE hash = $1 AND (revoked_at IS NULL) IS TRUE
