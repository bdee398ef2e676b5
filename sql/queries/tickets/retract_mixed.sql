WITH retracted AS (
    DELETE FROM legwork._ready WHERE run = $1 AND node = $2 AND mixed RETURNING run, node, job, label_set, place
)
INSERT INTO legwork._throttled (run, node, job, label_set, place, mixed) SELECT *, true FROM retracted
