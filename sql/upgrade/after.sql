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
DROP FUNCTION legwork._json_or_null, legwork._identity_text;
ALTER TABLE legwork._runs ALTER number SET NOT NULL;
INSERT INTO legwork._run_numbers (project, workflow, latest)
SELECT project, coalesce(workflow, ''), max(number) FROM legwork._runs GROUP BY project, workflow;

-- 0.1.0 gave a placeholder no data.
UPDATE legwork._jobs j SET placeholder = true
WHERE data = '' AND scope IS NULL AND (SELECT late FROM legwork._nodes n WHERE n.run = j.run AND n.id = j.node);
UPDATE legwork._events e SET placeholder = true FROM legwork._jobs j
WHERE j.id = e.job AND j.placeholder AND e.attempt = 0;
UPDATE legwork._events e SET allowed_failure = true FROM legwork._jobs j
WHERE j.id = e.job AND j.allowed_failure AND (e.attempt, e.change) = (j.attempt, j.status);
