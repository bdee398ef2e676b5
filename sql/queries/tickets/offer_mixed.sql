-- $1 run, $2 node, $3 free slots, $4 project, $5 rank, $6 capped, $7 now, $8 this transaction.
-- It reads only the head of each label set. BETWEEN keeps the planner off the primary key, which would walk past the others.
WITH RECURSIVE label_sets AS (
    (SELECT label_set FROM legwork._throttled WHERE run = $1 AND node = $2 AND mixed ORDER BY label_set LIMIT 1)
    UNION ALL
    SELECT following.label_set FROM label_sets l, LATERAL (
        SELECT label_set FROM legwork._throttled WHERE run = $1 AND node = $2 AND mixed AND label_set > l.label_set ORDER BY label_set LIMIT 1) following
), places AS (
    SELECT throttled, row_number() OVER (PARTITION BY label_set ORDER BY turn, job) AS place
    FROM (SELECT head.* FROM label_sets l, LATERAL (
              SELECT ctid AS throttled, job, label_set, turn FROM legwork._throttled
              WHERE run = $1 AND node = $2 AND mixed AND label_set BETWEEN l.label_set AND l.label_set ORDER BY label_set, turn, job LIMIT $3) head
          UNION ALL
          SELECT NULL, job, label_set, turn FROM legwork._ready WHERE run = $1 AND node = $2) tickets
), moved AS (
    DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(SELECT throttled FROM places WHERE place <= $3 AND throttled IS NOT NULL))
    RETURNING job, label_set, turn
)
INSERT INTO legwork._ready (run, node, job, label_set, turn, project, rank, capped, parked, mixed, guarded, since, writer)
SELECT $1, $2, job, label_set, turn, $4, $5, $6, $6, true, true, $7, $8 FROM moved
