UPDATE legwork._nodes
SET phase = $3, unexpanded = $4, waits_left = $5, upstream = $6, any_unsuccessful = $7, any_failed = $8, open_legs = $9,
    result = $10, has_outputs = $11, fail_fast = $12, slots = $13, cap = $14, active = $15, throttled = $16
WHERE run = $1 AND id = $2
