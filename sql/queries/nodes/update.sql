UPDATE legwork._nodes
SET phase = :phase, unexpanded = :unexpanded, waits_left = :waits_left, combined = :combined,
    any_unsuccessful = :any_unsuccessful, any_failed = :any_failed, open_legs = :open_legs, result = :result,
    has_outputs = :has_outputs, fail_fast = :fail_fast, slots = :slots, cap = :cap, active = :active,
    throttled = :throttled
WHERE run = :run AND id = :id
