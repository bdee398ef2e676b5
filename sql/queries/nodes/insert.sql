INSERT INTO legwork._nodes (
    run, id, phase, unexpanded, waits_left, combined, any_unsuccessful, any_failed, open_legs, result, has_outputs,
    fail_fast, slots, cap, active, throttled, key, caller, scope_text, definition, skips_early, outlives_cancel, late,
    waits_for, dependents, reads, needs_of, seconds_after)
SELECT * FROM unnest($1) AS n (
    run bigint, id int, phase text, unexpanded boolean, waits_left int, combined text, any_unsuccessful boolean,
    any_failed boolean, open_legs int, result text, has_outputs boolean, fail_fast boolean, slots text, cap int,
    active int, throttled int, key text, caller bigint, scope_text int, definition int, skips_early boolean,
    outlives_cancel boolean, late boolean, waits_for int[], dependents int[], reads int[], needs_of int,
    seconds_after float8)
