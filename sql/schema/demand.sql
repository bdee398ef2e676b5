-- Offers of a node with mixed labels, and those of a capped project, outnumber the slots that they
-- compete for. Here the slots go to the earliest, so `startable` adds up to what could really start.
-- `claimable` gives each label set every slot, since the earliest offers may be for no runner there is.
CREATE VIEW legwork.demand AS
WITH within_max_parallel AS (
    SELECT o.project, o.label_set, o.rank, o.turn, o.job,
           NOT o.mixed OR row_number() OVER (PARTITION BY o.run, o.node ORDER BY o.turn, o.job) <= o.free AS has_slot,
           NOT o.mixed OR row_number() OVER (PARTITION BY o.run, o.node, o.label_set) <= o.free AS has_slot_in_label_set
    FROM (SELECT *, CASE WHEN mixed THEN (SELECT n.cap - n.active FROM legwork._nodes n WHERE n.run = r.run AND n.id = r.node) END AS free
          FROM legwork._ready r WHERE label_set <> 0) o
), claimable AS (
    SELECT project, label_set, greatest(least(count(*), min(c.max_running - c.running)), 0) AS jobs
    FROM within_max_parallel LEFT JOIN legwork._caps c USING (project)
    WHERE has_slot_in_label_set GROUP BY project, label_set
), startable AS (
    SELECT project, label_set, count(*) AS jobs
    FROM (SELECT o.project, o.label_set, row_number() OVER (PARTITION BY o.project ORDER BY o.rank, o.turn, o.job) AS place
          FROM within_max_parallel o WHERE o.has_slot) o
    LEFT JOIN legwork._caps c USING (project)
    WHERE c.max_running IS NULL OR o.place <= c.max_running - c.running
    GROUP BY project, label_set
), unfinished AS (
    SELECT r.project, r.project_name, j.label_set, count(*) - count(a.job) AS queued, count(a.job) AS running,
           min(j.queued_at) FILTER (WHERE a.job IS NULL) AS oldest
    FROM legwork._runs r
    JOIN legwork._jobs j ON j.run = r.id AND j.status = 'queued' AND j.scope IS NULL
    LEFT JOIN legwork._attempts a ON a.run = j.run AND a.job = j.id
    WHERE r.finished_at IS NULL
    GROUP BY r.project, r.project_name, j.label_set
)
SELECT u.project_name AS project, (SELECT l.labels FROM legwork._label_sets l WHERE l.label_set = u.label_set LIMIT 1) AS labels,
       coalesce(s.jobs, 0) AS startable, u.queued - coalesce(s.jobs, 0) AS held_back, u.running,
       pg_catalog.clock_timestamp() - u.oldest AS oldest_wait, coalesce(c.jobs, 0) AS claimable
FROM unfinished u LEFT JOIN startable s USING (project, label_set) LEFT JOIN claimable c USING (project, label_set);

CREATE FUNCTION legwork.keyed_demand(secret text) RETURNS SETOF legwork.demand
LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
DECLARE
    projects text[] := legwork._client_projects(secret);
BEGIN
    RETURN QUERY SELECT * FROM legwork.demand d WHERE projects IS NULL OR d.project = ANY (projects)
                 ORDER BY d.project, d.labels;
END $$;

CREATE FUNCTION legwork.metrics() RETURNS TABLE (name text, value float8)
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT m.* FROM (SELECT sum(startable) AS startable, sum(held_back) AS held_back, sum(running) AS running,
                            max(oldest_wait) AS oldest_wait FROM legwork.demand) d,
    LATERAL (VALUES ('jobs_startable', coalesce(d.startable, 0)::float8),
                    ('jobs_held_back', coalesce(d.held_back, 0)),
                    ('jobs_running', coalesce(d.running, 0)),
                    ('oldest_wait_seconds', coalesce(extract(epoch FROM d.oldest_wait), 0)),
                    ('leases_lost_total', coalesce(pg_sequence_last_value('legwork._leases_lost'), 0))) m
$$;
