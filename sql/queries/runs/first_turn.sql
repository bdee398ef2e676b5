-- Fair share. $1 project, $2 rank, $3 the new run's label sets.
-- A run starts behind its project's own backlog in those label sets, and otherwise at the head of the
-- queue, so that a project neither saves up credit while idle nor pays for work long done.
WITH RECURSIVE heads AS (
    (SELECT label_set, rank, turn FROM legwork._ready WHERE NOT parked AND label_set <> 0
     ORDER BY label_set, guarded, rank, turn LIMIT 1)
    UNION ALL
    SELECT following.* FROM heads h, LATERAL (
        SELECT label_set, rank, turn FROM legwork._ready WHERE NOT parked AND label_set > h.label_set AND label_set <> 0
        ORDER BY label_set, guarded, rank, turn LIMIT 1) following
)
SELECT greatest(
    (SELECT max((SELECT r.last_turn FROM legwork._runs r WHERE r.id = last.run))
     FROM unnest($3) AS l (label_set), (VALUES (false, false), (false, true), (true, true)) AS q (parked, guarded), LATERAL (
         SELECT run FROM legwork._ready
         WHERE parked = q.parked AND project = $1 AND label_set = l.label_set AND guarded = q.guarded AND rank = $2
         ORDER BY turn DESC LIMIT 1) last),
    coalesce(
        (SELECT min(head.turn) FROM unnest($3) AS l (label_set), (VALUES (false), (true)) AS q (guarded), LATERAL (
             SELECT turn FROM legwork._ready WHERE NOT parked AND label_set = l.label_set AND guarded = q.guarded AND rank = $2
             ORDER BY turn LIMIT 1) head),
        (SELECT min(turn) FROM (SELECT * FROM heads LIMIT 64) few WHERE rank = $2),
        (SELECT last_turn FROM legwork._runs WHERE jobs > 0 ORDER BY id DESC LIMIT 1),
        0))
