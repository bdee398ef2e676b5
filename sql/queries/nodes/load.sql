SELECT run, id, key, caller, scope_text, definition, skips_early, outlives_cancel, late, phase, unexpanded, waits_left,
       combined, any_unsuccessful, any_failed, open_legs, result, has_outputs, fail_fast, slots, cap, active, throttled
FROM legwork._nodes WHERE run = :run AND id = :id
