-- A throttled ticket is left out: it waits for a leg that is found here, or for a person.
SELECT EXISTS (SELECT FROM legwork._ready WHERE run = $1)
    OR EXISTS (SELECT FROM legwork._attempts WHERE run = $1)
    OR EXISTS (SELECT FROM legwork._jobs WHERE run = $1 AND wait IN ('delay', 'group') AND status <> 'manual')
