-- Lists each broken invariant in stored state. It is one statement, so it sees one snapshot and may
-- run beside any load. Nested loops are off, so that stale statistics cannot make it quadratic.
CREATE FUNCTION legwork.check() RETURNS TABLE (invariant text, run bigint, job bigint, detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_nestloop = off AS $$
#variable_conflict use_column
BEGIN RETURN QUERY
WITH RECURSIVE tickets AS (
    SELECT run, job, node, label_set, 'throttled' AS place FROM legwork._throttled
    UNION ALL SELECT run, job, node, label_set, CASE WHEN label_set = 0 THEN 'reserved' ELSE 'offered' END FROM legwork._ready
    UNION ALL SELECT run, job, NULL, NULL, 'running' FROM legwork._attempts
), joined AS (
    SELECT project, name, run, job, place = first_value(place) OVER one_group AS holds, first_value(run) OVER one_group AS holder
    FROM legwork._group_waiters WINDOW one_group AS (PARTITION BY project, name ORDER BY place)
), upcoming AS (
    SELECT u.run, u.job, u.is_ready, holder.job IS NULL AND u.job = first_value(u.job) OVER one_group AS is_its_turn,
           coalesce(holder.run, first_value(u.run) OVER one_group) AS awaited_run
    FROM legwork._upcoming_jobs u LEFT JOIN joined holder ON holder.project = u.project AND holder.name = u.name AND holder.holds
    WINDOW one_group AS (PARTITION BY u.project, u.name ORDER BY u.rank, u.is_ready DESC, u.job)
), waiters AS (
    SELECT run, job, holds, holder FROM joined UNION ALL SELECT run, job, false, awaited_run FROM upcoming WHERE is_ready
), locks AS (
    SELECT run, job, workspace, is_first, place = first_value(place) OVER line AS leads, first_value(run) OVER line AS holder
    FROM legwork._locks WINDOW line AS (PARTITION BY project, workspace ORDER BY place)
), jobs AS (
    SELECT j.id, j.run, j.node, j.label_set, j.status, j.wait, j.groups_asked, j.batch, j.cancel_requested, j.scope,
           j.placement IS NOT NULL AS is_piece, coalesce(t.tickets, 0) AS tickets, t.place,
           coalesce(l.groups_joined, 0) AS groups_joined, coalesce(l.holds, true) AS holds_groups
    FROM legwork._jobs j
    LEFT JOIN (SELECT job, count(*) AS tickets, min(place) AS place FROM tickets GROUP BY job) t ON t.job = j.id
    LEFT JOIN (SELECT job, count(*) AS groups_joined, bool_and(holds) AS holds FROM waiters GROUP BY job) l ON l.job = j.id
), legs AS (
    SELECT run, node, bool_or(is_piece) AS pieces,
           count(*) FILTER (WHERE wait NOT IN ('nothing', 'optional')) AS open,
           count(*) FILTER (WHERE place = 'throttled') AS throttled,
           count(*) FILTER (WHERE place = 'offered') AS offered,
           count(*) FILTER (WHERE place = 'running' OR wait IN ('scope', 'child')) AS running,
           count(*) FILTER (WHERE wait = 'group' OR wait = 'person' AND groups_asked > 0) AS pending,
           count(*) FILTER (WHERE wait IN ('person', 'lock')) AS before_slot
    FROM jobs GROUP BY run, node
), waits AS (
    SELECT w.run, w.id, count(*) FILTER (WHERE e.phase <> 'ended') AS open,
           bool_or(e.phase = 'ended' AND e.result = 'skipped') AS any_skipped
    FROM (SELECT run, id, unnest(waits_for) AS earlier FROM legwork._nodes WHERE phase = 'blocked') w
    JOIN legwork._nodes e ON e.run = w.run AND e.id = w.earlier GROUP BY w.run, w.id
), nodes AS (
    SELECT n.run, n.id, n.caller, n.key, n.phase, n.slots, n.cap, n.active, n.throttled, n.open_legs, n.waits_left,
           coalesce(l.open, 0) AS legs_open, coalesce(l.throttled, 0) AS legs_throttled, coalesce(l.running, 0) AS legs_running,
           CASE WHEN n.skips_early AND w.any_skipped THEN 0 ELSE coalesce(w.open, 0) END AS waits_open,
           -- A piece's slot is its batch's, and batches move on to the next step.
           CASE WHEN n.slots = 'unlimited' OR n.phase <> 'open' THEN NULL
                WHEN l.pieces THEN coalesce(b.open, 0) - l.before_slot - l.throttled - CASE WHEN n.slots = 'mixed' THEN l.offered ELSE 0 END
                WHEN n.slots = 'mixed' THEN l.running
                ELSE l.running + l.offered + l.pending END AS slots_used
    FROM legwork._nodes n
    LEFT JOIN legs l ON l.run = n.run AND l.node = n.id
    LEFT JOIN waits w ON w.run = n.run AND w.id = n.id
    LEFT JOIN (SELECT run, node, count(*) AS open FROM legwork._batches WHERE NOT closed GROUP BY run, node) b
           ON b.run = n.run AND b.node = n.id
), runs AS (
    SELECT r.id, r.project, r.status, r.review_at, r.approval = 'awaited' IS TRUE AS is_held,
           r.dialect, ~r.priority AS rank, legwork._owner_account(r.project_name) AS owner,
           r.finished_at IS NOT NULL AS finished, root.status AS root_status,
           j.moves OR b.run IS NOT NULL OR NOT r.sealed AND NOT root.cancel_requested AS moves,
           j.delayed OR b.run IS NOT NULL OR root.status = 'manual' AS timed
    FROM legwork._runs r
    LEFT JOIN jobs root ON root.id = r.root
    LEFT JOIN (SELECT run, bool_or(place IN ('offered', 'running') OR wait IN ('delay', 'person')) IS TRUE AS moves,
                      bool_or(wait = 'delay') AS delayed
               FROM jobs GROUP BY run) j ON j.run = r.id
    LEFT JOIN (SELECT DISTINCT run FROM legwork._batches WHERE expires_at IS NOT NULL) b ON b.run = r.id
), left_to_sweep AS (
    -- With this date, a run says that a job has got its group and waits for the next sweep to move it on.
    SELECT id FROM legwork._runs WHERE review_at <= '2000-01-01 UTC'
), awaiting AS (
    SELECT j.run, j.id AS job, c.run AS child, c.is_nested, j.run IN (SELECT parent_run FROM legwork._child_news) AS has_news
    FROM legwork._jobs j LEFT JOIN legwork._children c ON (c.job, c.token) = (j.id, j.token) WHERE j.wait = 'child'
), moving AS (
    SELECT id FROM runs WHERE moves OR id IN (TABLE left_to_sweep) OR id IN (SELECT run FROM awaiting WHERE has_news)
        -- The sweep breaks a circle that passes through another project.
        OR review_at IS NOT NULL AND id IN (SELECT run FROM awaiting WHERE NOT is_nested)
    UNION SELECT l.run FROM (SELECT run, holder FROM waiters UNION ALL SELECT run, holder FROM locks UNION ALL SELECT run, child FROM awaiting) l
          JOIN moving m ON m.id = l.holder
), label_sets AS (
    SELECT DISTINCT label_set, accounts, accounts = legwork._label_accounts(labels) AS is_sound FROM legwork._label_sets
), limits AS (
    SELECT l.kind, l.name, l.running, coalesce(a.jobs, 0) AS attempts
    FROM legwork._accounts l
    LEFT JOIN (SELECT account, count(*) AS jobs
               FROM (SELECT unnest(s.accounts || a.owner || a.project) AS account
                     FROM legwork._attempts a JOIN label_sets s USING (label_set)) each_job
               GROUP BY account) a USING (account)
    WHERE l.max_running IS NOT NULL
), text_roles AS (
    SELECT id AS run, 0 AS id, 'context' AS shape FROM legwork._runs
    UNION SELECT run, scope_text, 'scope data' FROM legwork._nodes
    UNION SELECT run, definition, 'definition' FROM legwork._nodes WHERE definition IS NOT NULL
    UNION SELECT run, id, CASE id WHEN 1 THEN 'files' ELSE 'forecast' END FROM legwork._texts WHERE id = 1 OR id < 0
), stored_texts AS NOT MATERIALIZED (
    SELECT j.run, j.id AS job, t.*
    FROM legwork._jobs j, unnest('{policy, scope, outputs, matrix, leg data}'::text[],
                                 ARRAY[j.policy, j.scope, j.outputs, j.matrix, j.data]) AS t (shape, body)
    UNION ALL SELECT id, NULL, 'rules', rules FROM legwork._runs
    UNION ALL SELECT run, NULL, 'outputs', outputs FROM legwork._nodes
    UNION ALL SELECT run, job, 'outputs', outputs FROM legwork._results
    UNION ALL SELECT run, NULL, 'load', load FROM legwork._batches
    UNION ALL SELECT run, NULL, shape, coalesce(body, '') FROM text_roles LEFT JOIN legwork._texts USING (run, id)
), batches AS (
    SELECT b.id, b.run, b.closed, b.reserved, b.expires_at, coalesce(a.running, 0) AS running, q.batch IS NOT NULL AS queued
    FROM legwork._batches b
    LEFT JOIN (SELECT batch, count(*) AS running FROM legwork._attempts GROUP BY batch) a ON a.batch = b.id
    LEFT JOIN (SELECT DISTINCT batch FROM jobs WHERE wait IN ('ticket', 'person', 'lock')) q ON q.batch = b.id
)
SELECT 'ticket', run, id, format('it waits for %s and has %s tickets', wait, tickets)
FROM jobs WHERE tickets <> (wait = 'ticket')::int
UNION ALL
SELECT 'status', run, id, format('it is %s, and its ticket is %s', status, place) FROM jobs
WHERE status <> 'queued' AND place <> 'throttled'
UNION ALL
SELECT 'ticket', o.run, o.job, 'its offer has another priority or dialect than its run'
FROM legwork._ready o JOIN runs r ON r.id = o.run WHERE (o.rank, o.dialect) <> (r.rank, r.dialect COLLATE "C")
UNION ALL
SELECT 'status', id, NULL, format('the run is %s, and its root is %s', status, coalesce(root_status, 'missing')) FROM runs
WHERE finished = (status IN ('queued', 'manual')) OR root_status IS DISTINCT FROM CASE WHEN finished THEN status WHEN is_held THEN 'manual' ELSE 'queued' END
UNION ALL
SELECT 'status', j.run, j.id, 'the job and its attempt disagree on whether it must stop'
FROM jobs j JOIN legwork._attempts a ON a.job = j.id WHERE a.cancel <> j.cancel_requested

UNION ALL
SELECT 'counter', run, NULL, format('%s counts %s waits, and has %s', key, waits_left, waits_open)
FROM nodes WHERE phase = 'blocked' AND waits_left <> waits_open
UNION ALL
SELECT 'counter', run, NULL, format('%s counts %s open legs, and has %s', key, open_legs, legs_open)
FROM nodes WHERE open_legs <> legs_open OR phase = 'ended' AND legs_open > 0
UNION ALL
SELECT 'counter', run, NULL, format('%s counts %s slots in use, and has %s', key, active, slots_used)
FROM nodes WHERE active <> slots_used
UNION ALL
SELECT 'counter', run, NULL, format('%s counts %s throttled legs, and has %s', key, throttled, legs_throttled)
FROM nodes WHERE slots <> 'mixed' AND throttled <> legs_throttled
UNION ALL
SELECT 'counter', j.run, j.id, format('the caller counts %s open nodes of %s, and has %s of %s',
                                      s.open_nodes, s.nodes, coalesce(n.open, 0), coalesce(n.nodes, 0))
FROM jobs j CROSS JOIN LATERAL legwork._scope(j.scope) s
LEFT JOIN (SELECT caller, count(*) AS nodes, count(*) FILTER (WHERE phase <> 'ended') AS open FROM nodes GROUP BY caller) n ON n.caller = j.id
WHERE s.open_nodes <> coalesce(n.open, 0) OR s.nodes <> coalesce(n.nodes, 0)
UNION ALL
SELECT 'counter', NULL, NULL, format('%s %s counts %s running jobs, and has %s', kind, name, running, attempts)
FROM limits WHERE running <> attempts

UNION ALL
SELECT 'cap', run, NULL, format('%s runs %s legs under a max-parallel of %s', key, legs_running, cap)
FROM nodes WHERE slots <> 'unlimited' AND legs_running > cap
UNION ALL
SELECT 'cap', o.run, o.job, 'a claim of this offer would not use the counters that its job is under'
FROM legwork._ready o JOIN runs r ON r.id = o.run JOIN nodes n ON n.run = o.run AND n.id = o.node
WHERE (o.project, o.owner) <> (r.project, r.owner) OR o.label_set <> 0 AND o.mixed <> (n.slots = 'mixed')
UNION ALL
SELECT 'cap', a.run, a.job, 'its attempt counts against other limits than its job is under'
FROM legwork._attempts a JOIN runs r ON r.id = a.run JOIN jobs j ON j.id = a.job
WHERE (a.project, a.owner, a.label_set) <> (r.project, r.owner, j.label_set)
UNION ALL
SELECT 'cap', NULL, NULL, format('label set %s counts against other limits than those of its labels', label_set)
FROM label_sets WHERE NOT is_sound

UNION ALL
SELECT 'wasted_slot', run, NULL, format('%s holds back %s legs with %s slots free', key, legs_throttled, cap - active)
FROM nodes WHERE slots <> 'mixed' AND legs_throttled > 0 AND (active < cap OR slots = 'unlimited')
UNION ALL
SELECT 'wasted_slot', n.run, NULL, format('%s has %s slots free, and offers %s legs of one set of labels', n.key, n.cap - n.active, t.offered)
FROM (SELECT run, node, count(*) FILTER (WHERE place = 'offered') AS offered FROM tickets
      GROUP BY run, node, label_set HAVING bool_or(place = 'throttled')) t
JOIN nodes n ON n.run = t.run AND n.id = t.node WHERE n.slots = 'mixed' AND t.offered < n.cap - n.active

UNION ALL
SELECT 'hang', r.id, NULL, 'nothing runs, is on offer, or waits for a person, a timer or a holder that can end'
FROM runs r WHERE NOT r.finished AND NOT EXISTS (SELECT FROM moving m WHERE m.id = r.id)
UNION ALL
SELECT 'hang', a.run, a.job, 'it waits for a child that has ended or is missing'
FROM awaiting a LEFT JOIN runs c ON c.id = a.child WHERE c.finished IS NOT FALSE AND NOT a.has_news
UNION ALL
SELECT 'hang', id, NULL, 'it waits for a timer that is not set' FROM runs WHERE timed AND review_at IS NULL
UNION ALL
SELECT 'hang', run, id, 'it is delayed, and its delay has no end' FROM legwork._jobs WHERE wait = 'delay' AND delayed_until IS NULL
UNION ALL
SELECT 'hang', n.run, NULL, format('%s is %s and waits for nothing', n.key, n.phase)
FROM nodes n JOIN jobs c ON c.id = n.caller
WHERE n.phase = 'open' AND n.legs_open = 0 OR n.phase = 'blocked' AND n.waits_open = 0 AND c.wait = 'scope'

UNION ALL
SELECT 'finished_run', j.run, j.id, format('its run has finished, and it waits for %s', j.wait)
FROM jobs j JOIN runs r ON r.id = j.run WHERE r.finished AND j.wait NOT IN ('nothing', 'optional')
UNION ALL
SELECT 'finished_run', b.run, NULL, format('batch %s is open', b.id)
FROM batches b JOIN runs r ON r.id = b.run WHERE r.finished AND NOT b.closed

UNION ALL
SELECT 'group', run, id, format('it waits for %s, has asked for %s groups, and has joined %s, %s', wait, groups_asked, groups_joined,
                                CASE WHEN holds_groups THEN 'first in each' ELSE 'behind another' END)
FROM jobs WHERE groups_joined <> groups_asked OR groups_joined > 0 AND wait NOT IN ('group', 'person', 'ticket', 'scope', 'child')
    OR holds_groups = (wait = 'group') AND NOT (holds_groups AND run IN (TABLE left_to_sweep))
UNION ALL
SELECT 'group', run, job, 'its ordered group is free, and it is first and ready' FROM upcoming WHERE is_its_turn AND is_ready
UNION ALL
SELECT 'group', coalesce(u.run, j.run), coalesce(u.job, j.id),
       CASE WHEN u.job IS NULL THEN 'it will need an ordered group, and is not upcoming there'
            ELSE 'it is upcoming in an ordered group, and waits for neither its needs nor a delay' END
FROM (SELECT run, job FROM upcoming WHERE NOT is_ready) u
FULL JOIN (SELECT j.run, j.id, j.policy FROM legwork._jobs j JOIN runs r ON r.id = j.run
           WHERE j.wait IN ('needs', 'delay') AND NOT r.is_held) j ON j.id = u.job
WHERE j.id IS NULL OR u.job IS NULL AND legwork._has_ordered_group(j.policy)

UNION ALL
SELECT 'lock', run, job, 'it is wrong about being first in line for a workspace' FROM locks WHERE is_first <> leads
UNION ALL
SELECT 'lock', j.run, j.id, format('it waits for %s, and is %s', j.wait, CASE WHEN l.holds IS NULL THEN 'in line for no workspace'
                                   WHEN l.holds THEN 'first in line for its workspaces' ELSE 'behind another for a workspace' END)
FROM jobs j LEFT JOIN (SELECT job, bool_and(leads) AS holds FROM locks GROUP BY job) l ON l.job = j.id
WHERE (j.wait = 'lock') <> (l.holds IS FALSE) OR l.holds AND j.wait <> 'ticket'
UNION ALL
SELECT DISTINCT 'lock', run, job, 'it is not in line for a workspace that it must lock'
FROM (SELECT run, id AS job, unnest(legwork._workspaces_to_lock(policy)) FROM legwork._jobs WHERE step IS NOT NULL AND wait IN ('lock', 'ticket')
      EXCEPT SELECT run, job, workspace FROM locks
      EXCEPT SELECT run, job, workspace FROM legwork._results WHERE result = 'success') unlocked

UNION ALL
SELECT 'batch', run, NULL, format('batch %s runs %s jobs, and nothing else will close it', id, running)
FROM batches WHERE running > 1 OR NOT (closed OR running = 1 OR queued OR expires_at IS NOT NULL)
UNION ALL
SELECT 'batch', coalesce(t.run, b.run), coalesce(t.job, b.reserved), 'it and its batch disagree on whether it is reserved'
FROM (SELECT run, job FROM tickets WHERE place = 'reserved') t
FULL JOIN (SELECT run, reserved FROM batches WHERE reserved IS NOT NULL) b ON b.reserved = t.job
WHERE t.job IS NULL OR b.reserved IS NULL

UNION ALL
SELECT 'run_number', r.id, NULL, format('it has number %s, but its workflow has counted only to %s', r.number, n.latest)
FROM (SELECT DISTINCT ON (project, workflow) id, project, workflow, number FROM legwork._runs ORDER BY project, workflow, id DESC) r
JOIN legwork._run_numbers n ON n.project = r.project AND n.workflow = sha256(convert_to(coalesce(r.workflow, ''), 'UTF8'))
WHERE r.number > n.latest AND n.pruned_run IS NULL

UNION ALL
SELECT 'history', a.run, a.job, format('its run was counted, but not its attempt %s', a.attempt)
FROM legwork._all_attempts a JOIN legwork._runs r ON r.id = a.run AND r.counted_end = r.finished_at
LEFT JOIN (SELECT unnest(jobs) AS job, unnest(attempts) AS attempt FROM legwork._counted_attempts) c ON c.job = a.job
WHERE a.attempt > coalesce(c.attempt, 0)
UNION ALL
SELECT 'history', NULL, NULL, format('%s are kept for project %s, which is gone', h.what, h.project)
FROM (SELECT 'sums of usage' AS what, project FROM legwork._usage UNION SELECT 'durations', project FROM legwork._durations) h
WHERE NOT EXISTS (SELECT FROM legwork._projects p WHERE p.id = h.project)

UNION ALL
SELECT 'damage', d.run, d.job, format('%s: %s', d.shape, d.damage)
FROM (SELECT t.run, t.job, t.shape, legwork._damage(r.dialect, r.format, t.shape, t.body) AS damage
      FROM stored_texts t JOIN legwork._runs r ON r.id = t.run) d
WHERE d.damage IS NOT NULL

UNION ALL
SELECT 'orphan', o.run, o.job, format('%s has no job', o.what)
FROM (SELECT 'a ticket' AS what, run, job FROM tickets UNION ALL SELECT 'a waiter of a group', run, job FROM waiters
      UNION ALL SELECT 'an upcoming job', run, job FROM upcoming WHERE NOT is_ready
      UNION ALL SELECT 'a lock', run, job FROM locks UNION ALL SELECT 'a result', run, job FROM legwork._results
      UNION ALL SELECT 'a node', run, caller FROM nodes) o
WHERE NOT EXISTS (SELECT FROM jobs j WHERE j.id = o.job AND j.run = o.run)
UNION ALL
SELECT 'orphan', j.run, j.id, 'the job has no node' FROM jobs j
WHERE j.node IS NOT NULL AND NOT EXISTS (SELECT FROM nodes n WHERE n.run = j.run AND n.id = j.node)
UNION ALL
SELECT 'orphan', o.run, NULL, format('%s have no run', o.what)
FROM (SELECT 'jobs' AS what, run FROM jobs UNION SELECT 'texts', run FROM legwork._texts UNION SELECT 'batches', run FROM batches
      UNION SELECT 'past attempts', run FROM legwork._past_attempts UNION SELECT 'events', run FROM legwork._events WHERE change <> 'deleted'
      UNION SELECT 'counted attempts', run FROM legwork._counted_attempts
      UNION SELECT 'links to children', parent_run FROM legwork._children
      UNION SELECT 'former names', run FROM legwork._former_names UNION SELECT 'submitted texts', run FROM legwork._submissions) o
WHERE NOT EXISTS (SELECT FROM runs r WHERE r.id = o.run)
UNION ALL
SELECT 'orphan', coalesce(d.run, e.run), NULL, 'a deleted run and its event do not both exist'
FROM legwork._deleted_runs d FULL JOIN (SELECT run, id FROM legwork._events WHERE change = 'deleted') e ON e.id = d.event
WHERE d.run IS NULL OR e.run IS NULL
UNION ALL
SELECT DISTINCT 'orphan', e.run, NULL::bigint, 'erased events have no deleted run' FROM legwork._erased_events e
WHERE NOT EXISTS (SELECT FROM legwork._deleted_runs d WHERE d.run = e.run)

UNION ALL
SELECT 'project', named.run, NULL, format('%s names the project %s, which is %s', named.what, named.name, coalesce(p.name, 'gone'))
FROM (SELECT 'the run' AS what, id AS run, project, project_name AS name FROM legwork._runs
      UNION ALL SELECT 'a setting', NULL, account, name FROM legwork._accounts WHERE kind = 'project') named
LEFT JOIN legwork._projects p ON p.id = named.project WHERE p.name IS DISTINCT FROM named.name;
END $$;
