-- A job's place in line, for why(). It reads at most 100 queues, and 1,000 offers of each.

-- The first offer of each of a label set's queues, for the projects in a range of ids.
CREATE FUNCTION legwork._queue_heads(label_set bigint, first_project bigint, last_project bigint) RETURNS SETOF legwork._ready
LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
    WITH RECURSIVE heads AS (
        (SELECT * FROM legwork._ready r WHERE r.label_set = $1 AND r.project BETWEEN $2 AND $3
         ORDER BY r.project, r.dialect, r.mixed, r.rank, r.run, r.place, r.job LIMIT 1)
        UNION ALL
        SELECT following.* FROM heads h, LATERAL (
            SELECT * FROM legwork._ready r
            WHERE r.label_set = $1 AND (r.project, r.dialect, r.mixed) > (h.project, h.dialect, h.mixed) AND r.project <= $3
            ORDER BY r.project, r.dialect, r.mixed, r.rank, r.run, r.place, r.job LIMIT 1) following
    )
    SELECT * FROM heads LIMIT 100
$$;

-- Ahead of an offer are those with the same labels that come before it in its project, and those of other projects
-- that have a higher priority. Other projects' jobs are counted but never named. Null if it has the line to itself.
CREATE FUNCTION legwork._place_in_line(own legwork._ready) RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    most CONSTANT int := 1000;
    named CONSTANT int := 3;
    in_project int;
    first_jobs bigint[];
    outranking int := 0;
    has_rivals boolean := false;
    queues int := 0;
    head legwork._ready;
    ahead text[];
BEGIN
    -- Only a row comparison's first column ends an index scan, so inside the scan it would read all the offers of that rank.
    SELECT count(*), (array_agg(o.job ORDER BY o.rank, o.run, o.place, o.job))[:named] INTO in_project, first_jobs
    FROM (SELECT o.* FROM legwork._queue_heads(own.label_set, own.project, own.project) h, LATERAL (
              SELECT r.rank, r.run, r.place, r.job FROM legwork._ready r
              WHERE (r.label_set, r.project, r.dialect, r.mixed) = (h.label_set, h.project, h.dialect, h.mixed) AND r.rank <= own.rank
              ORDER BY r.rank, r.run, r.place, r.job LIMIT most) o
          WHERE (o.rank, o.run, o.place, o.job) < (own.rank, own.run, own.place, own.job)
          LIMIT most) o;
    FOR head IN SELECT * FROM legwork._queue_heads(own.label_set, 1, 9223372036854775807) LOOP
        queues := queues + 1;
        CONTINUE WHEN head.project = own.project OR head.rank > own.rank OR EXISTS (
            SELECT FROM legwork._accounts a WHERE a.account IN (head.project, head.owner) AND a.running >= a.max_running);
        has_rivals := has_rivals OR head.rank = own.rank;
        outranking := outranking + (SELECT count(*) FROM (
            SELECT FROM legwork._ready r
            WHERE (r.label_set, r.project, r.dialect, r.mixed) = (head.label_set, head.project, head.dialect, head.mixed) AND r.rank < own.rank
            ORDER BY r.rank, r.run, r.place, r.job LIMIT most - in_project - outranking) few);
    END LOOP;

    ahead := ARRAY(SELECT (SELECT concat(legwork._quoted(j.name), ' of run ' || nullif(j.run, own.run)) FROM legwork._jobs j WHERE j.id = earlier)
                   FROM unnest(first_jobs) AS earlier);
    ahead := array_remove(ahead || ARRAY[
        CASE WHEN in_project > named THEN in_project - named || ' more of its project' END,
        CASE WHEN outranking > 0 THEN outranking || ' of other projects with a higher priority' END], NULL);
    RETURN CASE WHEN ahead <> '{}' OR has_rivals THEN concat(
        'it is ', CASE WHEN in_project + outranking = most OR queues = 100 THEN 'at least ' END,
        'number ', in_project + outranking + 1, ' in line',
        CASE WHEN ahead <> '{}' THEN ', behind '
             || concat_ws(' and ', nullif(array_to_string(trim_array(ahead, 1), ', '), ''), ahead[cardinality(ahead)]) END,
        CASE WHEN has_rivals THEN ', and takes turns with the jobs of other projects' END) END;
END $$;

-- The same for a leg that waits for a slot. Null if it is next.
CREATE FUNCTION legwork._place_for_slot(job legwork._jobs) RETURNS text
LANGUAGE sql STABLE SET enable_seqscan = off AS $$
    SELECT concat('it is ', CASE WHEN count(*) = 1000 THEN 'at least ' END, 'number ', count(*) + 1, ' in line for one')
    FROM (SELECT FROM legwork._throttled h WHERE h.run = $1.run AND h.node = $1.node AND h.place < $1.place LIMIT 1000) ahead
    HAVING count(*) > 0
$$;
