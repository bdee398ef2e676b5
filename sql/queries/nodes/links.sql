SELECT run, id, waits_for, dependents, reads, needs_of, seconds_after FROM legwork._nodes WHERE run = :run AND id = :id
