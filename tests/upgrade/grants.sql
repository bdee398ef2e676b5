-- Every kind of grant that an operator may have made. The roles exist.

SELECT legwork.grant_observer('observer'), legwork.grant_backend('backend'), legwork.grant_service('service');

-- Sets with one part taken away.
SELECT legwork.grant_service('partial'), legwork.grant_observer('partial');
REVOKE ALL ON FUNCTION legwork.keyed_cancel FROM partial;
REVOKE ALL ON legwork.runners FROM partial;

-- Direct grants, passed on by one delegate and then another.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA legwork TO delegate WITH GRANT OPTION;
GRANT SELECT ON legwork.keys, legwork._jobs TO delegate WITH GRANT OPTION;
REVOKE ALL ON FUNCTION legwork.sweep FROM delegate;
SET ROLE delegate;
GRANT EXECUTE ON FUNCTION legwork.submit, legwork.add_client TO "Sub Delegate" WITH GRANT OPTION;
GRANT SELECT (name) ON legwork.keys TO "Sub Delegate";
SET ROLE "Sub Delegate";
GRANT EXECUTE ON FUNCTION legwork.submit TO direct;
RESET ROLE;
GRANT SELECT (id, status) ON legwork.runs TO direct;
GRANT EXECUTE ON FUNCTION legwork.claim, legwork.evaluate TO direct;

-- PUBLIC gets more, and less.
GRANT EXECUTE ON FUNCTION legwork.keyed_runner, legwork.why TO PUBLIC;
GRANT SELECT ON legwork.demand TO PUBLIC;
REVOKE ALL ON FUNCTION legwork.evaluate, legwork.plan FROM PUBLIC;
GRANT USAGE ON SCHEMA legwork TO direct, delegate, "Sub Delegate";
REVOKE USAGE ON SCHEMA legwork FROM PUBLIC;

-- Meant for an application's own objects, these must not open new ones of legwork.
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO direct;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO direct;
