-- In each label set, shows the project's best parked offer unless a better one is on show.
WITH RECURSIVE heads AS (
    (SELECT ctid, label_set, rank, turn, job FROM legwork._ready WHERE parked = true AND project = $1
     ORDER BY label_set, guarded, rank, turn, job LIMIT 1)
    UNION ALL
    SELECT following.* FROM heads h, LATERAL (
        SELECT ctid, label_set, rank, turn, job FROM legwork._ready WHERE parked = true AND project = $1 AND label_set > h.label_set
        ORDER BY label_set, guarded, rank, turn, job LIMIT 1) following
)
UPDATE legwork._ready SET parked = false, writer = $2 WHERE ctid = ANY (ARRAY(
    SELECT h.ctid FROM heads h WHERE NOT EXISTS (
        SELECT FROM legwork._ready o WHERE o.parked = (SELECT false) AND o.project = $1 AND o.label_set = h.label_set AND o.guarded
          AND (o.rank, o.turn, o.job) < (h.rank, h.turn, h.job) OFFSET 0)))
