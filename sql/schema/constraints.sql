-- Postgres parses a constraint's stored text again for every statement. Spelling out the possible
-- states here made a job 6% dearer, so the engine's own list is asked instead.
ALTER TABLE legwork._jobs ADD CONSTRAINT state_is_possible
    CHECK (legwork._is_state(status, wait, groups_asked, cancel_requested));
