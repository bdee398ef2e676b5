-- Changes to tables that must wait until the views are replaced, such as dropping a column that an old
-- view used. Before DROP TABLE, run ALTER EXTENSION legwork DROP TABLE, which takes it off the backup list.

ALTER EXTENSION legwork DROP TABLE legwork._caps;
DROP TABLE legwork._caps;
DROP INDEX legwork._ready_by_label_set, legwork._ready_by_project;
ALTER TABLE legwork._projects DROP weight, DROP capped;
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
