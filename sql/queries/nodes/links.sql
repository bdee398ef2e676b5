SELECT n.* FROM unnest($2) AS wanted, LATERAL (
    SELECT id, waits_for, dependents, reads, needs_of FROM legwork._nodes WHERE run = $1 AND id = wanted OFFSET 0) n
