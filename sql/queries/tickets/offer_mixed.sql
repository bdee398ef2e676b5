-- Offers throttled legs of a node whose legs differ in labels, until each label set has one for each free slot.
-- It reads only the head of each label set. BETWEEN keeps the planner off the primary key, which would walk past the others.
WITH RECURSIVE label_sets AS (
    (SELECT label_set FROM legwork._throttled WHERE run = :run AND node = :node AND mixed ORDER BY label_set LIMIT 1)
    UNION ALL
    SELECT following.label_set FROM label_sets l, LATERAL (
        SELECT label_set FROM legwork._throttled WHERE run = :run AND node = :node AND mixed AND label_set > l.label_set ORDER BY label_set LIMIT 1) following
), numbered AS (
    SELECT throttled, row_number() OVER (PARTITION BY label_set ORDER BY place, job) AS number
    FROM (SELECT head.* FROM label_sets l, LATERAL (
              SELECT ctid AS throttled, job, label_set, place FROM legwork._throttled
              WHERE run = :run AND node = :node AND mixed AND label_set BETWEEN l.label_set AND l.label_set ORDER BY label_set, place, job LIMIT :free) head
          UNION ALL
          SELECT NULL, job, label_set, place FROM legwork._ready WHERE run = :run AND node = :node) tickets
), moved AS (
    DELETE FROM legwork._throttled WHERE ctid = ANY (ARRAY(SELECT throttled FROM numbered WHERE number <= :free AND throttled IS NOT NULL))
    RETURNING job, label_set, place
)
INSERT INTO legwork._ready (run, node, job, label_set, place, project, owner, dialect, rank, since, writer, mixed)
SELECT :run, :node, job, label_set, place, :project, :owner, :dialect, :rank, :since, :writer, true FROM moved
