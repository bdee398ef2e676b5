-- The nodes that a node waits for, seen through barriers; with `whole`, all its ancestors.
CREATE FUNCTION legwork._nodes_before(run bigint, node int, whole boolean) RETURNS int[]
LANGUAGE sql STABLE SET enable_seqscan = off AS $$
    WITH RECURSIVE reached (id, is_barrier) AS (
        SELECT node, true
        UNION
        SELECT earlier.id, earlier.definition IS NULL
        FROM reached,
             LATERAL (SELECT unnest(n.waits_for) AS id FROM legwork._nodes n WHERE n.run = $1 AND n.id = reached.id) edge,
             LATERAL (SELECT n.id, n.definition FROM legwork._nodes n WHERE n.run = $1 AND n.id = edge.id OFFSET 0) earlier
        WHERE reached.is_barrier OR whole
    )
    SELECT ARRAY(SELECT id FROM reached WHERE NOT is_barrier)
$$;

CREATE FUNCTION legwork._why_ended(job legwork._jobs) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    cause text := coalesce(job.error, job.reason);
    ancestor record;
BEGIN
    IF job.status = 'skipped' THEN
        SELECT j.name, j.status, j.reason INTO ancestor
        FROM unnest(legwork._nodes_before(job.run, job.node, true)) AS n (id),
             LATERAL (SELECT * FROM legwork._jobs j WHERE j.run = job.run AND j.node = n.id OFFSET 0) j
        WHERE j.status IN ('failure', 'cancelled', 'skipped', 'manual') AND NOT j.allowed_failure
        ORDER BY array_position('{failure, cancelled, skipped, manual}', j.status), j.finished_at LIMIT 1;
        IF strpos(cause, legwork._quoted(ancestor.name)) > 0 THEN
            cause := concat(cause, ': ' || ancestor.reason);
        ELSIF FOUND THEN
            cause := format('%s (before it, %s %s)', cause, legwork._quoted(ancestor.name), CASE ancestor.status
                WHEN 'failure' THEN 'failed' WHEN 'cancelled' THEN 'was cancelled' WHEN 'manual' THEN 'was not played'
                ELSE concat('was skipped: ', ancestor.reason) END);
        END IF;
    END IF;
    RETURN concat(
        CASE job.status WHEN 'success' THEN 'succeeded' WHEN 'failure' THEN 'failed' ELSE 'was ' || job.status END,
        CASE WHEN NOT EXISTS (SELECT FROM legwork._children c WHERE c.parent_run = job.run AND c.job = job.id AND c.token = job.token)
             THEN ' on ' || legwork._quoted(job.runner) END,
        ' with exit code ' || nullif(job.exit_code, 0),
        CASE WHEN job.allowed_failure THEN ', which is allowed' END, ': ' || cause,
        '; its runner said ' || legwork._quoted(job.message));
END $$;

-- The full limit that keeps a run's job from starting, or null. Only `visible` projects are named; null is all.
CREATE FUNCTION legwork._why_limited(run legwork._runs, label_set bigint, visible text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    full_limit legwork._accounts := (
        SELECT a FROM legwork._accounts a
        WHERE a.running >= a.max_running AND a.account = ANY (ARRAY[run.project, legwork._owner_account(run.project_name)]
              || (SELECT s.accounts FROM legwork._label_sets s WHERE s.label_set = $2 LIMIT 1))
        ORDER BY a.max_running > 0, a.account DESC LIMIT 1);
    holders text[];
    are_some_hidden boolean := false;
BEGIN
    IF full_limit.account IS NULL THEN
        RETURN NULL;
    ELSIF full_limit.kind = 'project' THEN
        holders := ARRAY(SELECT (SELECT j.name FROM legwork._jobs j WHERE j.id = a.job)
                         FROM legwork._attempts a WHERE a.project = run.project ORDER BY a.job LIMIT 1000);
    ELSE
        SELECT array_agg(name ORDER BY jobs DESC, name) FILTER (WHERE is_visible), bool_or(NOT is_visible)
        INTO holders, are_some_hidden
        FROM (SELECT project, sum(jobs) AS jobs
              FROM (SELECT a.project, a.owner, a.label_set, count(*) AS jobs FROM legwork._attempts a GROUP BY 1, 2, 3 OFFSET 0) a
              WHERE full_limit.account = ANY (a.owner || (SELECT s.accounts FROM legwork._label_sets s WHERE s.label_set = a.label_set LIMIT 1))
              GROUP BY project) running,
             LATERAL (SELECT p.name, coalesce(p.name = ANY (visible), true) AS is_visible
                      FROM legwork._projects p WHERE p.id = running.project OFFSET 0) p;
    END IF;
    RETURN concat(
        'waits for the ', CASE full_limit.kind WHEN 'label' THEN 'limit on the label' ELSE 'cap of ' || full_limit.kind END,
        ' ', legwork._quoted(full_limit.name), ': max_running is ', full_limit.max_running,
        CASE full_limit.max_running WHEN 0 THEN ', which pauses it' ELSE concat(
            ', with ', full_limit.running, ' running', CASE full_limit.kind WHEN 'project' THEN ': ' ELSE ' in ' END,
            concat_ws(' and in ', legwork._quoted(VARIADIC holders), CASE WHEN are_some_hidden THEN 'other projects' END)) END);
END $$;

-- A runner that was seen lately, is still in service, and may have such a job of the run.
CREATE FUNCTION legwork._able_runner(run legwork._runs, labels text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT min(r.name) FROM legwork.runners r
    WHERE (r.seen_at > clock_timestamp() - interval '10 minutes' OR r.jobs <> '{}') AND NOT r.draining
      AND r.labels @> $2 AND coalesce(r.requires && $2, true) AND coalesce(run.dialect = ANY (r.dialects), true)
      AND (r.projects IS NULL OR run.project_name = ANY (r.projects) OR substring(run.project_name FROM '^([^/]*)/') = ANY (r.owners))
      AND (EXISTS (SELECT FROM legwork._keys k WHERE k.name = r.name AND k.revoked_at IS NULL)
           OR r.name NOT IN (SELECT k.name FROM legwork._keys k WHERE k.revoked_at > r.seen_at AND k.kind = 'runner'))
$$;

-- For a job whose ticket is throttled or on offer.
CREATE FUNCTION legwork._why_unclaimed(job legwork._jobs, node legwork._nodes, visible text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    run legwork._runs := (SELECT r FROM legwork._runs r WHERE r.id = job.run);
    limited text := legwork._why_limited(run, job.label_set, visible);
    setting text := CASE WHEN job.placement IS NULL THEN 'max-parallel' ELSE 'max_concurrent_batches' END;
    is_throttled boolean := EXISTS (SELECT FROM legwork._throttled h WHERE h.run = job.run AND h.node = job.node AND h.job = job.id);
    wanted text[] := (SELECT l.labels FROM legwork._label_sets l WHERE l.label_set = job.label_set LIMIT 1);
    holders text[];
    ahead text[];
    taker text;
BEGIN
    -- An offer keeps its slot only while it is pinned to it: otherwise claim_job may trade places with it.
    SELECT array_agg(j.name ORDER BY j.id) FILTER (WHERE a.job IS NOT NULL OR node.slots = 'pinned'),
           array_agg(j.name ORDER BY j.id)
    INTO holders, ahead
    FROM legwork._jobs j LEFT JOIN legwork._attempts a ON a.run = j.run AND a.job = j.id
    WHERE j.run = job.run AND j.node = job.node AND (j.status = 'queued' AND j.wait <> 'lock' OR j.groups_asked > 0)
      AND j.id NOT IN (SELECT h.job FROM legwork._throttled h WHERE h.run = job.run AND h.node = job.node);

    IF is_throttled AND (cardinality(holders) >= node.cap OR job.placement IS NOT NULL) THEN
        RETURN format('waits for a slot: %s is %s, held by %s%s', setting, node.cap,
                      coalesce(legwork._quoted(VARIADIC coalesce(holders, ahead)), 'batches that are between jobs'),
                      '; ' || legwork._place_for_slot(job));
    ELSIF limited IS NOT NULL THEN
        RETURN limited;
    ELSIF EXISTS (SELECT FROM legwork._ready r WHERE r.run = job.run AND r.node = job.node AND r.job = job.id AND r.label_set = 0) THEN
        RETURN concat('waits in batch ', job.batch, ' for its runner',
                      ' ' || (SELECT legwork._quoted(b.runner) FROM legwork.batches b WHERE b.id = job.batch), ' to take it');
    END IF;

    taker := legwork._able_runner(run, wanted);
    RETURN concat(
        CASE WHEN taker IS NOT NULL THEN 'waits its turn with a runner such as ' || legwork._quoted(taker)
             ELSE concat('waits for a runner: none seen in the last 10 minutes serves this project',
                         ' and has the label' || CASE cardinality(job.labels) WHEN 1 THEN ' ' ELSE 's ' END
                         || legwork._quoted(VARIADIC job.labels)) END,
        CASE WHEN is_throttled THEN format('; %s is %s, which puts it behind %s', setting, node.cap, legwork._quoted(VARIADIC ahead)) END,
        '; ' || (SELECT coalesce(legwork._place_in_line(r), CASE WHEN taker IS NOT NULL THEN 'it is first in line' END)
                 FROM legwork._ready r WHERE r.run = job.run AND r.node = job.node AND r.job = job.id));
END $$;

-- For a job that is ready for an ordered group; null for any other.
CREATE FUNCTION legwork._why_upcoming(job legwork._jobs, visible text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    own legwork._upcoming_jobs := (SELECT u FROM legwork._upcoming_jobs u WHERE u.job = job.id);
    holder legwork._jobs := (SELECT j FROM legwork._jobs j WHERE j.id = (
        SELECT w.job FROM legwork._group_waiters w WHERE w.project = own.project AND w.name = own.name ORDER BY w.place LIMIT 1));
    head legwork._upcoming_jobs := (
        SELECT u FROM legwork._upcoming_jobs u WHERE u.project = own.project AND u.name = own.name
        ORDER BY u.rank, u.is_ready DESC, u.job LIMIT 1);
    ahead legwork._jobs := (SELECT j FROM legwork._jobs j WHERE j.id = head.job AND j.id <> own.job);
BEGIN
    RETURN 'waits for the concurrency group ' || legwork._quoted(own.name) || concat(
        ', held by ' || legwork._title(holder) || CASE WHEN holder.node IS NULL THEN '' ELSE ' of run ' || holder.run END,
        CASE WHEN ahead.id IS NOT NULL THEN concat(
            '; the ', CASE WHEN head.rank < 0 THEN 'newest' ELSE 'oldest' END, ' run goes first, so ',
            legwork._title(ahead), ' of run ', ahead.run, ' is next',
            CASE WHEN NOT head.is_ready THEN ', and that ' || legwork._why_waiting(ahead, visible) END) END);
END $$;

-- For a piece that waits for locks. It names a workspace that another piece holds, if there is one.
CREATE FUNCTION legwork._why_locked(job legwork._jobs) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    line record;
BEGIN
    SELECT array_agg(own.workspace) AS workspaces, head.run, head.name, head.wait = 'lock' AS also_waits,
           sum(count(*)) OVER () - 1 AS others INTO line
    FROM legwork._locks own, LATERAL (
        SELECT j.id, j.run, j.name, j.wait FROM legwork._jobs j WHERE j.id = (
            SELECT l.job FROM legwork._locks l WHERE l.project = own.project AND l.workspace = own.workspace ORDER BY l.place LIMIT 1)
        OFFSET 0) head
    WHERE own.run = $1.run AND own.is_first = false AND own.job = $1.id
    GROUP BY head.id, head.run, head.name, head.wait ORDER BY 4, head.id LIMIT 1;
    RETURN concat('waits for the lock on the workspace', ' ' || legwork._quoted(legwork._workspace_title(job.data, line.workspaces)),
                  CASE WHEN line.also_waits THEN ', which goes first to ' ELSE ', held by ' END,
                  legwork._quoted(line.name), ' of run ', line.run, ', and for ' || nullif(line.others, 0) || ' more');
END $$;

-- For a job or a caller that has not started.
CREATE FUNCTION legwork._why_waiting(job legwork._jobs, visible text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    node legwork._nodes := (SELECT n FROM legwork._nodes n WHERE n.run = job.run AND n.id = job.node);
    caller legwork._jobs := (SELECT j FROM legwork._jobs j WHERE j.id = node.caller);
BEGIN
    IF job.wait = 'needs' AND caller.wait <> 'scope' THEN
        RETURN format('is part of %s, which %s', legwork._title(caller), legwork._why_waiting(caller, visible));
    END IF;
    RETURN CASE job.wait
    WHEN 'needs' THEN (
        -- Only the first few names are shown, so the others are just counted.
        SELECT format('waits for %s to end', legwork._quoted(VARIADIC array_agg(CASE WHEN place <= 5 THEN name END ORDER BY place)))
        FROM (SELECT j.name, row_number() OVER (ORDER BY j.status = 'blocked', j.id) AS place
              FROM unnest(legwork._nodes_before(job.run, job.node, false)) AS n (id),
                   LATERAL (SELECT * FROM legwork._jobs j WHERE j.run = job.run AND j.node = n.id OFFSET 0) j
              WHERE j.wait NOT IN ('nothing', 'optional')) awaited)
    WHEN 'delay' THEN 'is delayed until ' || to_char(job.delayed_until, 'YYYY-MM-DD HH24:MI:SSOF')
    WHEN 'person' THEN CASE WHEN job.node IS NULL THEN 'is held for approval: legwork.approve(' || job.run || ') starts it'
                            ELSE 'is manual and waits for approval: legwork.play(' || job.id || ') starts '
                                 || CASE WHEN job.step IS NULL THEN 'it' ELSE 'its step' END END
    WHEN 'optional' THEN 'is manual, and nothing waits for its approval: legwork.play(' || job.id || ') starts it'
    WHEN 'lock' THEN legwork._why_locked(job)
    WHEN 'group' THEN coalesce((
        SELECT format('waits for the concurrency group %s, held by %s',
                      legwork._quoted(own.name), legwork._title(holder) || CASE WHEN holder.node IS NULL THEN '' ELSE ' of run ' || holder.run END)
        FROM legwork._group_waiters own,
             LATERAL (SELECT l.job FROM legwork._group_waiters l WHERE l.project = own.project AND l.name = own.name ORDER BY l.place LIMIT 1) head
        JOIN legwork._jobs holder ON holder.id = ANY (ARRAY[head.job])
        WHERE own.run = job.run AND own.job = job.id AND holder.id <> job.id LIMIT 1),
        legwork._why_upcoming(job, visible),
        'has got its concurrency group, and moves on at the next sweep')
    ELSE legwork._why_unclaimed(job, node, visible) END;
END $$;

-- For a job that waits for the run that it started.
CREATE FUNCTION legwork._why_awaiting(job legwork._jobs, visible text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat('waits for run ', c.run, ', which it started',
                  (SELECT concat(CASE WHEN NOT c.is_nested THEN ' in ' || legwork._quoted(r.project) END, ', and which ',
                                 CASE WHEN r.finished_at IS NOT NULL THEN 'has ended; it follows at the next sweep'
                                      WHEN r.status = 'manual' THEN 'waits for a person' ELSE 'is ' || r.status END)
                   FROM legwork.runs r WHERE r.id = c.run AND coalesce(r.project = ANY (visible), true)),
                  CASE WHEN job.cancel_requested THEN concat('; it was told to stop', ': ' || job.reason) END)
    FROM legwork._children c WHERE c.parent_run = job.run AND c.job = job.id AND c.token = job.token
$$;

CREATE FUNCTION legwork._title(job legwork._jobs) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN job.node IS NULL THEN 'run ' || job.run
                WHEN job.scope IS NULL THEN legwork._quoted(job.name)
                ELSE 'the call ' || legwork._quoted(job.name) END
$$;

CREATE FUNCTION legwork._why(job bigint, visible text[]) RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    subject legwork._jobs := (SELECT j FROM legwork._jobs j WHERE j.id = job AND j.scope IS NULL);
    runner text := (SELECT a.runner FROM legwork._attempts a WHERE a.run = subject.run AND a.job = subject.id);
BEGIN
    IF subject.id IS NULL THEN
        RAISE 'there is no job %', job USING ERRCODE = 'no_data_found';
    END IF;
    RETURN legwork._printable(format('%s %s.', legwork._title(subject), CASE
        WHEN runner IS NOT NULL THEN concat('is running on ', legwork._quoted(runner),
            CASE WHEN subject.cancel_requested THEN concat(' and was told to stop', ': ' || subject.reason) END)
        WHEN subject.wait = 'child' THEN legwork._why_awaiting(subject, visible)
        WHEN subject.wait = 'nothing' THEN legwork._why_ended(subject)
        WHEN subject.status = 'manual' AND subject.wait IN ('group', 'ticket')
            THEN format('needs approval by legwork.play(%s), and %s', job, legwork._why_waiting(subject, visible))
        ELSE legwork._why_waiting(subject, visible) END));
END $$;

CREATE FUNCTION legwork.why(job bigint) RETURNS text
LANGUAGE sql STABLE STRICT SECURITY DEFINER AS $$ SELECT legwork._why(job, NULL) $$;
