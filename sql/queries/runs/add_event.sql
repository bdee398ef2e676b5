INSERT INTO legwork._events (id, feed_position, at, project, run, job, attempt, change, detail, placeholder, allowed_failure, runner)
OVERRIDING SYSTEM VALUE
VALUES (nextval('legwork._events_id_seq') + :salt, :feed_position, :at, :project, :run, :job, :attempt, :change, :detail,
        :placeholder, :allowed_failure, :runner)
