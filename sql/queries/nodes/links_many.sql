SELECT n.* FROM unnest($1) AS wanted (run bigint, id int), LATERAL (
    SELECT run, id, waits_for, dependents, reads, needs_of, seconds_after FROM legwork._nodes WHERE run = wanted.run AND id = wanted.id OFFSET 0) n
