-- What comes in, and the runs that it starts. These tables share legwork's database, and so its transactions.

-- A webhook, a schedule that came due, or a dispatch.
CREATE TABLE deliveries (
    id text PRIMARY KEY DEFAULT gen_random_uuid(),
    received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    repository text NOT NULL,
    event text NOT NULL,
    body json NOT NULL,
    -- When to try it next. Null once it was handled or given up.
    due_at timestamptz DEFAULT now(),
    tries int NOT NULL DEFAULT 0,
    error text
);
CREATE INDEX ON deliveries (repository, received_at) WHERE due_at IS NOT NULL;

-- What became of each file at each delivery, and why.
-- A child pipeline has a row too, whose path is its parent's, then ` / `, then its trigger job's name.
CREATE TABLE decisions (
    delivery text REFERENCES deliveries ON DELETE CASCADE,
    path text,
    repository text NOT NULL,
    sha text NOT NULL,
    run bigint UNIQUE,
    refused boolean NOT NULL,
    reason text NOT NULL,
    -- The forge's page for the first mistake of a refused file.
    link text,
    PRIMARY KEY (delivery, path)
);
CREATE INDEX ON decisions (repository, sha);

-- The entries of `on.schedule` on each default branch. A repository's id outlasts a change of its name.
CREATE TABLE schedules (
    repository_id bigint,
    path text,
    cron text,
    timezone text,
    next_at timestamptz,
    repository json NOT NULL,
    sha text NOT NULL,
    workflow text NOT NULL,
    PRIMARY KEY (repository_id, path, cron, timezone)
);
CREATE INDEX ON schedules (next_at);

-- One statement moves a schedule on and records its delivery, so no crash repeats or loses one.
-- Times that were missed while the backend was down count as one.
CREATE FUNCTION fire_schedules() RETURNS void LANGUAGE sql AS $$
    WITH due AS (
        UPDATE schedules s
        SET next_at = (SELECT min(entry.next_at) FROM legwork.schedules(s.workflow) AS entry
                       WHERE (entry.cron, entry.timezone) = (s.cron, s.timezone))
        WHERE s.next_at <= now()
        RETURNING s.repository, s.path, s.cron)
    INSERT INTO deliveries (repository, event, body)
    SELECT repository ->> 'full_name', 'schedule',
           json_build_object('repository', repository, 'workflow', path, 'schedule', cron)
    FROM due
$$;

-- Starts a workflow by hand, for which the forge has no webhook. Returns the delivery's id.
CREATE FUNCTION dispatch(repository text, path text, ref text, inputs json DEFAULT '{}') RETURNS text LANGUAGE sql AS $$
    INSERT INTO deliveries (repository, event, body)
    VALUES (repository, 'workflow_dispatch',
            json_build_object('repository', json_build_object('full_name', repository),
                              'workflow', path, 'ref', ref, 'inputs', inputs))
    RETURNING id
$$;
