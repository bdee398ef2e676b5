-- A throttled ticket is left out: it waits for a leg that is found here, or for a person.
SELECT EXISTS (SELECT FROM legwork._ready WHERE run = $1)
    OR EXISTS (SELECT FROM legwork._attempts WHERE run = $1)
    OR (SELECT id FROM legwork._jobs WHERE run = $1 AND delayed_until IS NOT NULL ORDER BY delayed_until LIMIT 1) IS NOT NULL
    OR EXISTS (SELECT FROM legwork._group_waiters w
               WHERE w.run = $1 AND (SELECT wait = 'group' AND status <> 'manual' FROM legwork._jobs WHERE id = w.job))
    OR EXISTS (SELECT FROM legwork._upcoming_jobs WHERE run = $1 AND is_ready)
    OR EXISTS (SELECT FROM legwork._children c
               WHERE c.parent_run = $1 AND (SELECT wait = 'child' FROM legwork._jobs WHERE id = c.job))
