SELECT t.label_set, counted.* FROM unnest($1) AS t (label_set bigint, first_writer bigint), LATERAL (
    SELECT project, owner, count(*)::int AS running, min(writer) AS first_writer FROM legwork._attempts
    WHERE label_set = t.label_set AND writer >= t.first_writer GROUP BY project, owner) counted
