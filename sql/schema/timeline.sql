CREATE FUNCTION legwork._started_at(job legwork._jobs) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT a.started_at FROM legwork._attempts a WHERE a.run = $1.run AND a.job = $1.id), $1.started_at)
$$;

-- In which of `width` cells a time falls. After a step of the clock it may lie outside them all.
CREATE FUNCTION legwork._cell(since_first interval, seconds_each float8, width int) RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(0, least(round(extract(epoch FROM since_first) / seconds_each), width))::int
$$;

-- The jobs that decided when these nodes ended: from the last to end, back through the legs that it
-- took its slot from, then on to whichever of its needs ended last.
CREATE FUNCTION legwork._critical_path(run bigint, nodes int[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    path bigint[] := '{}';
    node legwork._nodes;
    leg record;
    inside bigint[];
    began timestamptz;
BEGIN
    LOOP
        SELECT n.* INTO node FROM legwork._nodes n WHERE n.run = $1 AND n.id = (
            SELECT j.node FROM unnest(nodes) AS candidate (id),
                 LATERAL (SELECT * FROM legwork._jobs j WHERE j.run = $1 AND j.node = candidate.id OFFSET 0) j
            WHERE j.wait NOT IN ('needs', 'optional') ORDER BY j.finished_at DESC NULLS FIRST, j.id LIMIT 1);
        EXIT WHEN NOT FOUND;
        began := 'infinity';
        FOR leg IN SELECT j.id, j.scope, legwork._started_at(j) AS started_at,
                          coalesce(j.finished_at, 'infinity') AS finished_at
                   FROM legwork._jobs j
                   WHERE j.run = $1 AND j.node = node.id ORDER BY 4 DESC, j.id LOOP
            CONTINUE WHEN leg.finished_at > began;
            IF leg.scope IS NOT NULL THEN
                inside := legwork._critical_path($1, ARRAY(
                    SELECT generate_series(s.first_node, s.first_node + s.nodes - 1) FROM legwork._scope(leg.scope) s));
                leg.started_at := (SELECT min(legwork._started_at(j)) FROM legwork._jobs j WHERE j.id = ANY (inside));
                path := path || inside;
            END IF;
            CONTINUE WHEN leg.started_at IS NULL;
            path := array_append(path, leg.id);
            began := leg.started_at;
            EXIT WHEN node.slots = 'unlimited';
        END LOOP;
        nodes := legwork._nodes_before($1, node.id, false);
    END LOOP;
    RETURN path;
END $$;

-- Names come last, so that no script's width can bend the columns. Nested loops are off, so that stale
-- statistics cannot make it quadratic.
CREATE FUNCTION legwork._timeline(run bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_nestloop = off SET jit = off AS $$
DECLARE
    width CONSTANT int := 40;
    whole legwork.runs := (SELECT r FROM legwork.runs r WHERE r.id = run);
    ends timestamptz := coalesce(whole.finished_at, clock_timestamp());
    begins timestamptz;
    cell float8;
    critical bigint[];
    estimate record;
BEGIN
    IF whole.id IS NULL THEN
        RAISE 'there is no run %', run USING ERRCODE = 'no_data_found';
    END IF;
    begins := (SELECT coalesce(min(j.queued_at), whole.created_at) FROM legwork.jobs j WHERE j.run = $1);
    cell := greatest(extract(epoch FROM ends - begins), 1e-6) / width;
    critical := legwork._critical_path(run, ARRAY(
        SELECT n.id FROM legwork._nodes n WHERE n.run = $1 AND n.caller = (SELECT r.root FROM legwork._runs r WHERE r.id = $1)));
    SELECT * INTO estimate FROM legwork._estimate(run);

    RETURN NEXT legwork._printable(concat('run ', run, ' ' || legwork._quoted(whole.name), ': ', whole.status,
        ' after ', legwork._duration(ends - begins),
        ', expected to end in ' || legwork._duration(estimate.seconds_left * interval '1 second'), '   (. waiting, # running, * critical path)'));
    RETURN NEXT format('%*s %7s %7s%s', width + 4, '', 'waited', 'ran', CASE WHEN estimate.jobs <> '{}' THEN '   usual' END);
    RETURN QUERY
    SELECT format('%1s |%s| %7s %7s%s  %-9s  %s', CASE WHEN j.id IN (SELECT unnest(critical)) THEN '*' END,
                  rpad(concat(repeat(' ', cells.queued), CASE WHEN j.queued_at IS NOT NULL THEN repeat('.', cells.started - cells.queued) END,
                              CASE WHEN j.started_at IS NOT NULL THEN repeat('#', greatest(cells.ended - cells.started, 1)) END), width),
                  legwork._duration(times.started - j.queued_at), legwork._duration(times.ended - j.started_at),
                  CASE WHEN estimate.jobs <> '{}' THEN format(' %7s', legwork._duration(usual.seconds * interval '1 second')) END,
                  j.status, legwork._printable(concat(j.name, CASE WHEN j.status = 'failure' THEN legwork._failed_workspaces(j.id) END)))
    FROM legwork.jobs j LEFT JOIN unnest(estimate.jobs, estimate.seconds) AS usual (job, seconds) ON usual.job = j.id,
         LATERAL (SELECT coalesce(j.started_at, j.finished_at, ends) AS started, coalesce(j.finished_at, ends) AS ended) times,
         LATERAL (SELECT legwork._cell(coalesce(j.queued_at, ends) - begins, cell, width - 1) AS queued,
                         legwork._cell(times.started - begins, cell, width - (j.started_at IS NOT NULL)::int) AS started,
                         legwork._cell(times.ended - begins, cell, width) AS ended) cells
    WHERE j.run = $1
    ORDER BY j.started_at, j.queued_at, j.id;
END $$;

CREATE FUNCTION legwork.timeline(run bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    child record;
BEGIN
    RETURN QUERY SELECT legwork._timeline(run);
    FOR child IN SELECT * FROM legwork._descendants(run) LOOP
        RETURN NEXT '';
        RETURN NEXT legwork._printable(format('%s of run %s started run %s%s',
            (SELECT legwork._quoted(j.name) FROM legwork._jobs j WHERE j.id = child.job), child.parent_run, child.run,
            CASE WHEN child.is_drawn THEN ':' ELSE '.' END));
        RETURN QUERY SELECT legwork._timeline(child.run) WHERE child.is_drawn;
    END LOOP;
END $$;
