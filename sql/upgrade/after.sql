-- Changes to tables that must wait until the views are replaced, such as dropping a column that an old
-- view used. Before DROP TABLE, run ALTER EXTENSION legwork DROP TABLE, which takes it off the backup list.

ALTER EXTENSION legwork DROP TABLE legwork._caps;
DROP TABLE legwork._caps;
DROP INDEX legwork._ready_by_label_set, legwork._ready_by_project;
ALTER TABLE legwork._projects DROP weight, DROP capped;
ALTER TABLE legwork._nodes ALTER outputs SET STORAGE EXTERNAL;
ALTER TABLE legwork._runs DROP turn_step, DROP capped;
ALTER TABLE legwork._ready DROP capped, DROP guarded, DROP parked;

UPDATE legwork._label_sets SET accounts = legwork._label_accounts(labels);
UPDATE legwork._ready o SET (owner, dialect) = (
    SELECT legwork._owner_account(r.project_name), r.dialect FROM legwork._runs r WHERE r.id = o.run);
UPDATE legwork._attempts a SET (label_set, project, owner, writer) = (
    SELECT j.label_set, r.project, legwork._owner_account(r.project_name), 0
    FROM legwork._runs r, legwork._jobs j WHERE r.id = a.run AND j.id = a.job);
ALTER TABLE legwork._label_sets ALTER accounts SET NOT NULL;
ALTER TABLE legwork._ready ALTER owner SET NOT NULL, ALTER dialect SET NOT NULL;
ALTER TABLE legwork._attempts ALTER label_set SET NOT NULL, ALTER project SET NOT NULL, ALTER owner SET NOT NULL,
    ALTER writer SET NOT NULL;
CREATE INDEX _ready_by_queue ON legwork._ready (label_set, project, dialect, mixed, rank, run, place, job) WHERE project IS NOT NULL;
CREATE INDEX _attempts_by_label_set ON legwork._attempts (label_set, writer);

UPDATE legwork._jobs SET delayed_until = queued_at + coalesce(legwork._delay_seconds(policy), 0) * interval '1 second'
WHERE wait = 'delay';

-- A run's identity is in its context (text 0), and in the first line of its scope (text 2). Damaged texts give none.
CREATE FUNCTION legwork._json_or_null(body text) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN body::jsonb;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;
CREATE FUNCTION legwork._identity_text(value jsonb) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN length(words) > 512 THEN left(words, 509) || '...' WHEN words ~ '\S' THEN words END
    FROM (SELECT value #>> '{}') AS given (words) WHERE jsonb_typeof(value) <> 'null'
$$;
UPDATE legwork._runs r SET (number, workflow, ref, sha, event, actor) = (f.number, f.workflow, f.ref, f.sha, f.event, f.actor)
FROM (SELECT *, row_number() OVER (PARTITION BY project, workflow ORDER BY id) AS number FROM (
    SELECT r.id, r.project, legwork._identity_text(scope -> 'name') AS workflow,
           legwork._identity_text(coalesce(context #> '{github, ref}', context #> '{variables, CI_COMMIT_REF_NAME}')) AS ref,
           legwork._identity_text(coalesce(context #> '{github, sha}', context #> '{variables, CI_COMMIT_SHA}')) AS sha,
           legwork._identity_text(coalesce(context #> '{github, event_name}', context #> '{variables, CI_PIPELINE_SOURCE}')) AS event,
           legwork._identity_text(coalesce(context #> '{github, actor}', context #> '{variables, GITLAB_USER_LOGIN}')) AS actor
    FROM legwork._runs r, LATERAL (
        SELECT (SELECT legwork._json_or_null(body) FROM legwork._texts WHERE run = r.id AND id = 0) AS context,
               (SELECT legwork._json_or_null(split_part(body, E'\n', 1)) FROM legwork._texts WHERE run = r.id AND id = 2) AS scope
        OFFSET 0) texts
    OFFSET 0) known) f
WHERE f.id = r.id;

-- 0.1.0 filed a merge request's pipeline under its source branch. These are the names of gitlab/source.rs.
UPDATE legwork._runs r
SET rules = jsonb_set(r.rules::jsonb, '{line, name}', to_jsonb(m.name))::text,
    branch = CASE WHEN r.branch IS NOT NULL THEN encode(sha256(convert_to(m.name, 'UTF8')), 'hex') END
FROM (SELECT r.id, 'merge request ' || coalesce(request.id, concat(v ->> 'CI_MERGE_REQUEST_SOURCE_PROJECT_PATH', ':', v ->> 'CI_COMMIT_REF_NAME')) AS name
      FROM legwork._runs r,
           LATERAL (SELECT legwork._json_or_null(body) -> 'variables' AS v FROM legwork._texts WHERE run = r.id AND id = 0 OFFSET 0) context,
           LATERAL (SELECT coalesce(nullif(v ->> 'CI_MERGE_REQUEST_IID', ''), nullif(v ->> 'CI_MERGE_REQUEST_REF_PATH', ''),
                                    nullif(v ->> 'CI_MERGE_REQUEST_ID', '')) AS id) request
      WHERE r.event IN ('merge_request_event', 'parent_pipeline') AND (r.event = 'merge_request_event' OR request.id IS NOT NULL)) m
WHERE m.id = r.id AND legwork._json_or_null(r.rules) #>> '{line, name}' IS NOT NULL;

-- A job's stage and environment are in its definition: on the first line for GitLab, and on the fifth for GitHub.
-- The stages are numbered in the order of their jobs. An environment that had to be worked out is not known.
UPDATE legwork._jobs j SET (stage, stage_index, needs, environment) = (f.stage, f.stage_index, f.needs, f.environment)
FROM (SELECT run, node, stage, needs, CASE WHEN environment !~ '[$%]' THEN nullif(environment, '') END AS environment,
             CASE WHEN stage IS NOT NULL THEN dense_rank() OVER (PARTITION BY run ORDER BY first_of_stage) END AS stage_index
      FROM (SELECT n.run, n.id AS node, left(facts ->> 'stage', 1024) AS stage,
                   min(n.id) OVER (PARTITION BY n.run, facts ->> 'stage') AS first_of_stage,
                   left(coalesce(facts #>> '{environment, name}', facts ->> 'environment'), 1024) AS environment,
                   CASE WHEN n.skips_early THEN ARRAY(
                       SELECT min(u.id) FROM unnest(n.reads) WITH ORDINALITY AS u (id, place)
                       GROUP BY (SELECT key FROM legwork._nodes WHERE run = n.run AND id = u.id) ORDER BY min(u.place)) END AS needs
            FROM legwork._nodes n JOIN legwork._runs r ON r.id = n.run, LATERAL (
                SELECT legwork._json_or_null(split_part(body, E'\n', CASE r.dialect WHEN 'github' THEN 5 ELSE 1 END)) AS facts
                FROM legwork._texts WHERE run = n.run AND id = n.definition OFFSET 0) definition
            WHERE r.dialect <> 'steps') nodes) f
WHERE (j.run, j.node) = (f.run, f.node) AND coalesce(f.stage, f.environment) IS NOT NULL;
UPDATE legwork._jobs SET environment = left(legwork._json_or_null(data) ->> 'environment', 1024) WHERE placement IS NOT NULL;
UPDATE legwork._jobs j SET step = node + 1 FROM legwork._runs r WHERE r.id = j.run AND r.dialect = 'steps' AND j.node IS NOT NULL;
WITH RECURSIVE inherited (run, node, needs_of) AS (
    SELECT run, id, id FROM legwork._nodes WHERE waits_for <> '{}'
    UNION ALL
    SELECT n.run, n.id, i.needs_of FROM inherited i
    JOIN legwork._jobs c ON (c.run, c.node) = (i.run, i.node) AND c.scope IS NOT NULL
    JOIN legwork._nodes n ON (n.run, n.caller) = (c.run, c.id) AND n.waits_for = '{}'
)
UPDATE legwork._nodes n SET needs_of = i.needs_of FROM inherited i WHERE (n.run, n.id) = (i.run, i.node) AND i.needs_of <> i.node;
DROP FUNCTION legwork._json_or_null, legwork._identity_text;
ALTER TABLE legwork._runs ALTER number SET NOT NULL;
INSERT INTO legwork._run_numbers (project, workflow, latest)
SELECT project, sha256(convert_to(coalesce(workflow, ''), 'UTF8')), max(number) FROM legwork._runs GROUP BY project, workflow;

-- 0.1.0 gave a placeholder no data.
UPDATE legwork._jobs j SET placeholder = true
WHERE data = '' AND scope IS NULL AND (SELECT late FROM legwork._nodes n WHERE n.run = j.run AND n.id = j.node);
UPDATE legwork._events e SET placeholder = true FROM legwork._jobs j
WHERE j.id = e.job AND j.placeholder AND e.attempt = 0;
UPDATE legwork._events e SET allowed_failure = true FROM legwork._jobs j
WHERE j.id = e.job AND j.allowed_failure AND (e.attempt, e.change) = (j.attempt, j.status);

-- A pipeline that may start children is changed under its project's lock.
UPDATE legwork._runs r SET uses_groups = true
WHERE dialect = 'gitlab' AND NOT uses_groups AND EXISTS (SELECT FROM legwork._texts WHERE run = r.id AND body LIKE '%"trigger":%');
-- So is a run that may still get a step with locks.
UPDATE legwork._runs SET uses_groups = true WHERE NOT sealed;
INSERT INTO legwork._project_locks SELECT DISTINCT project FROM legwork._runs WHERE uses_groups ON CONFLICT DO NOTHING;
