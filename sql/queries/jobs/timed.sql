-- $1 run, $2 now, $3 whether waiting for a person has a limit, $4 whether waiting for a runner has one.
SELECT id, 'delay', delayed_until FROM legwork._jobs WHERE run = $1 AND delayed_until <= $2
UNION ALL
(SELECT id, 'delay', delayed_until FROM legwork._jobs WHERE run = $1 AND delayed_until > $2 ORDER BY delayed_until LIMIT 1)
UNION ALL
SELECT id, wait, queued_at FROM legwork._jobs WHERE $3 AND run = $1 AND wait = 'person'
UNION ALL
-- Time behind a full limit does not count, so an offer's wait begins when each of its limits was last full.
SELECT job, 'ticket', greatest(since, (
    SELECT max(CASE WHEN running >= max_running THEN clock_timestamp() ELSE last_full_at END) FROM legwork._accounts
    WHERE account = ANY (ARRAY[o.project, o.owner] || (SELECT accounts FROM legwork._label_sets WHERE label_set = o.label_set LIMIT 1))))
FROM legwork._ready o WHERE $4 AND run = $1
