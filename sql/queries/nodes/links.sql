SELECT run, id, waits_for, dependents, reads, needs_of FROM legwork._nodes WHERE run = :run AND id = :id
