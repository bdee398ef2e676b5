WITH retracted AS (
    DELETE FROM legwork._ready WHERE run = $1 AND node = $2 AND mixed RETURNING run, node, job, label_set, turn
)
INSERT INTO legwork._throttled (run, node, job, label_set, turn, mixed) SELECT *, true FROM retracted
