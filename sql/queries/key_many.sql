SELECT t.place, k.* FROM unnest($1) AS t (place int, hash bytea), LATERAL (
    SELECT * FROM legwork._keys WHERE hash = t.hash AND (revoked_at IS NULL) IS TRUE OFFSET 0) k
