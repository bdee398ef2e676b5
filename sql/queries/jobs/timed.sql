SELECT id, wait, queued_at FROM legwork._jobs WHERE run = $1 AND wait IN ('delay', 'person')
UNION ALL
-- Time behind a full limit does not count, so an offer's wait begins when each of its limits was last full.
SELECT job, 'ticket', greatest(since, (
    SELECT max(CASE WHEN running >= max_running THEN clock_timestamp() ELSE last_full_at END) FROM legwork._accounts
    WHERE account = ANY (ARRAY[o.project, o.owner] || (SELECT accounts FROM legwork._label_sets WHERE label_set = o.label_set LIMIT 1))))
FROM legwork._ready o WHERE run = $1
