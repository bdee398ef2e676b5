UPDATE legwork._nodes stored
SET phase = t.phase, unexpanded = t.unexpanded, waits_left = t.waits_left, combined = t.combined,
    any_unsuccessful = t.any_unsuccessful, any_failed = t.any_failed, open_legs = t.open_legs, result = t.result,
    has_outputs = t.has_outputs, fail_fast = t.fail_fast, slots = t.slots, cap = t.cap, active = t.active,
    throttled = t.throttled
FROM unnest($1) AS t (
    run bigint, id int, phase text, unexpanded boolean, waits_left int, combined text, any_unsuccessful boolean,
    any_failed boolean, open_legs int, result text, has_outputs boolean, fail_fast boolean, slots text, cap int,
    active int, throttled int)
WHERE stored.run = ANY (ARRAY[t.run]) AND stored.id = t.id
