-- A view cannot change the planner's settings, and statistics from a quiet spell make it expect empty
-- tables. So these views have no joins, and steer each lookup to an index in two ways:
-- * `BETWEEN x AND x` counts as a narrow range, whatever the statistics say of x.
-- * An unknown array under an unknown LIMIT counts as ten times the rows, of which a tenth is wanted, so an
--   index that gives the order beats a scan and a sort. The array has one item, and the LIMIT is none.

-- The offers of unfinished runs. A node with mixed labels offers more legs than it has free slots.
-- `has_slot` gives the slots to the earliest, and `has_slot_in_set` gives them all to each label set.
-- `room` is the least that the job's limits have, and null if it has none.
CREATE VIEW legwork._offers AS
SELECT r.project_name, r.project, o.*
FROM legwork._runs r, LATERAL (
    SELECT run, job, place, rank, owner, label_set,
           NOT mixed OR row_number() OVER (PARTITION BY node ORDER BY place, job) <= free AS has_slot,
           NOT mixed OR row_number() OVER (PARTITION BY node, label_set) <= free AS has_slot_in_set,
           CASE WHEN EXISTS (SELECT FROM legwork._accounts WHERE max_running IS NOT NULL) THEN (
               SELECT min(greatest(a.max_running - a.running, 0)) FROM legwork._accounts a
               WHERE a.max_running IS NOT NULL AND a.account = ANY (ARRAY[o.project, o.owner] || (
                   SELECT s.accounts FROM legwork._label_sets s WHERE s.label_set BETWEEN o.label_set AND o.label_set LIMIT 1)))
           END AS room
    FROM (SELECT t.run, t.job, t.node, t.place, t.rank, t.project, t.owner, t.label_set, t.mixed,
                 CASE WHEN t.mixed THEN (SELECT n.cap - n.active FROM legwork._nodes n WHERE n.run = t.run AND n.id = t.node) END AS free
          FROM (SELECT run, job, node, place, rank, project, owner, label_set, mixed, unnest((SELECT ARRAY[1]))
                FROM legwork._ready WHERE run BETWEEN r.id AND r.id AND label_set <> 0
                ORDER BY run, node, job LIMIT (SELECT NULL::bigint)) t) o) o
WHERE r.finished_at IS NULL;

-- The offers that could start if their project were alone. Its cap goes to the earliest.
CREATE VIEW legwork._startable_alone AS
SELECT project_name, project, label_set, owner, count(*) AS jobs, min(rank) AS rank, min(run) AS run
FROM (SELECT *, row_number() OVER (PARTITION BY project_name ORDER BY rank, run, place, job) AS in_project
      FROM (SELECT *, row_number() OVER (PARTITION BY project_name, label_set ORDER BY rank, run, place, job) AS in_set
            FROM legwork._offers WHERE has_slot) o
      WHERE room IS NULL OR in_set <= room) o
WHERE room IS NULL OR (in_project > (SELECT a.max_running - a.running FROM legwork._accounts a WHERE a.account = o.project)) IS NOT TRUE
GROUP BY project_name, project, label_set, owner;

-- The same, once the limits that projects share have gone to the earliest: first owners', then labels'.
CREATE VIEW legwork._startable AS
WITH within_owner AS (
    SELECT project, label_set, rank, run, greatest(0, least(jobs,
               (SELECT a.max_running - a.running FROM legwork._accounts a WHERE a.account = q.owner)
               + jobs - sum(jobs) OVER (PARTITION BY owner ORDER BY rank, run, label_set))) AS jobs
    FROM legwork._startable_alone q
)
SELECT project, label_set, min(jobs)::bigint AS jobs
FROM (SELECT project, label_set, greatest(0, least(jobs,
                 (SELECT a.max_running - a.running FROM legwork._accounts a WHERE a.account = q.label)
                 + jobs - sum(jobs) OVER (PARTITION BY label ORDER BY rank, run, label_set))) AS jobs
      FROM (SELECT *, unnest(0::bigint || (SELECT s.accounts FROM legwork._label_sets s
                                           WHERE s.label_set BETWEEN o.label_set AND o.label_set LIMIT 1)) AS label
            FROM within_owner o) q) q
GROUP BY project, label_set;

-- A query for some projects reads only those, unless a limit that they share with others applies.
CREATE VIEW legwork.demand AS
SELECT project_name AS project, labels, startable, queued - startable AS held_back, running,
       greatest(pg_catalog.clock_timestamp(), oldest) - oldest AS oldest_wait, claimable
FROM (
    SELECT d.*, s.labels,
           CASE WHEN d.alone > 0 AND EXISTS (SELECT FROM legwork._accounts a
                                             WHERE a.account = ANY (s.accounts || d.owner) AND a.max_running IS NOT NULL)
                THEN ((SELECT jsonb_object_agg(project || ' ' || label_set, jobs) FROM legwork._startable)
                      ->> (d.project || ' ' || d.label_set))::bigint
                ELSE d.alone END AS startable
    FROM (SELECT project_name, project, label_set, sum(queued)::bigint AS queued, sum(running)::bigint AS running,
                 min(oldest) AS oldest, sum(claimable)::bigint AS claimable, sum(alone)::bigint AS alone, min(owner) AS owner
          FROM (SELECT r.project_name, r.project, j.*, 0::bigint AS claimable, 0::bigint AS alone, NULL::bigint AS owner
                FROM legwork._runs r, LATERAL (
                    SELECT label_set, count(*) FILTER (WHERE NOT runs) AS queued, count(*) FILTER (WHERE runs) AS running,
                           min(queued_at) FILTER (WHERE NOT runs) AS oldest
                    FROM (SELECT label_set, queued_at,
                                 id IN (SELECT job FROM (SELECT a.job, unnest((SELECT ARRAY[1])) FROM legwork._attempts a
                                                         WHERE a.run BETWEEN r.id AND r.id
                                                         ORDER BY a.run, a.job LIMIT (SELECT NULL::bigint)) a) AS runs
                          FROM legwork._jobs WHERE run BETWEEN r.id AND r.id AND status = 'queued' AND scope IS NULL OFFSET 0) j
                    GROUP BY label_set) j
                WHERE r.finished_at IS NULL
                UNION ALL
                SELECT project_name, project, label_set, 0, 0, NULL, least(count(*), min(room)), 0, NULL
                FROM legwork._offers WHERE has_slot_in_set GROUP BY project_name, project, label_set
                UNION ALL
                SELECT project_name, project, label_set, 0, 0, NULL, 0, jobs, owner FROM legwork._startable_alone) parts
          GROUP BY project_name, project, label_set) d,
         LATERAL (SELECT labels, accounts FROM legwork._label_sets WHERE label_set BETWEEN d.label_set AND d.label_set LIMIT 1) s
    -- This has `startable` worked out once. OFFSET 0 would too, but would keep out a condition on the project.
    ORDER BY d.project_name) d;

CREATE FUNCTION legwork.keyed_demand(secret text) RETURNS SETOF legwork.demand
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    projects text[] := legwork._client_projects(secret);
BEGIN
    IF projects IS NULL THEN
        RETURN QUERY SELECT * FROM legwork.demand d ORDER BY d.project, d.labels;
    ELSE
        RETURN QUERY SELECT * FROM legwork.demand d WHERE d.project = ANY (projects) ORDER BY d.project, d.labels;
    END IF;
END $$;

CREATE FUNCTION legwork.metrics() RETURNS TABLE (name text, value float8)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    WITH by_labels AS MATERIALIZED (
        SELECT left(legwork._printable(array_to_string(labels, ',')), 200) AS labels, sum(startable) AS startable,
               sum(held_back) AS held_back, sum(running) AS running, max(oldest_wait) AS oldest_wait
        FROM legwork.demand GROUP BY 1
    ), longest AS (
        -- Users choose labels, so all but the longest queues are added up under one name.
        SELECT CASE WHEN place <= 50 THEN labels ELSE '(other)' END AS labels, sum(queued) AS queued, max(oldest_wait) AS oldest_wait
        FROM (SELECT labels, startable + held_back AS queued, oldest_wait,
                     row_number() OVER (ORDER BY startable + held_back DESC, labels) AS place FROM by_labels) ranked
        GROUP BY 1
    )
    SELECT m.* FROM (SELECT sum(startable) AS startable, sum(held_back) AS held_back, sum(running) AS running,
                            max(oldest_wait) AS oldest_wait FROM by_labels) d, legwork._held_back_events() feed,
    LATERAL (VALUES ('jobs_startable', coalesce(d.startable, 0)::float8),
                    ('jobs_held_back', coalesce(d.held_back, 0)),
                    ('jobs_running', coalesce(d.running, 0)),
                    ('oldest_wait_seconds', greatest(extract(epoch FROM d.oldest_wait), 0)),
                    ('leases_lost_total', coalesce(pg_sequence_last_value('legwork._leases_lost'), 0)),
                    ('feed_events_held_back', feed.events),
                    ('feed_lag_seconds', feed.seconds)) m
    UNION ALL
    (SELECT format('%s{labels="%s"}', m.name, regexp_replace(l.labels, '["\\]', '\\\&', 'g')), m.value
     FROM longest l, LATERAL (VALUES ('label_set_jobs_queued', l.queued::float8),
                                     ('label_set_oldest_wait_seconds', greatest(extract(epoch FROM l.oldest_wait), 0))) m (name, value)
     ORDER BY m.name, l.labels)
$$;
