-- The first offer of each queue, for each range of projects in turn. It steps through the index from
-- one queue to the next, so a backlog costs nothing.
WITH ranges AS (SELECT * FROM unnest($1) AS t (label_set bigint, first bigint, last bigint, most bigint))
SELECT head.* FROM ranges r, LATERAL (
    WITH RECURSIVE heads AS (
        (SELECT label_set, project, owner, dialect, mixed, rank, run, place, job, node, since FROM legwork._ready
         WHERE label_set = r.label_set AND project BETWEEN r.first AND r.last
         ORDER BY project, dialect, mixed, rank, run, place, job LIMIT 1)
        UNION ALL
        SELECT following.* FROM heads h, LATERAL (
            SELECT label_set, project, owner, dialect, mixed, rank, run, place, job, node, since FROM legwork._ready
            WHERE label_set = r.label_set AND (project, dialect, mixed) > (h.project, h.dialect, h.mixed) AND project <= r.last
            ORDER BY project, dialect, mixed, rank, run, place, job LIMIT 1) following
    ) TABLE heads) head
LIMIT (SELECT max(most) FROM ranges)
