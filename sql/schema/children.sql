-- The runs that a picture of a run shows with it: those that its jobs' latest attempts started, and so on down.
-- `is_drawn` is false for one of another project, and once the picture has 100,000 jobs. Those are only named.
CREATE FUNCTION legwork._descendants(top bigint) RETURNS TABLE (run bigint, parent_run bigint, job bigint, is_drawn boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    drawn bigint[] := ARRAY[top];
    visited int := 0;
    jobs_left bigint := 100000 - (SELECT r.jobs FROM legwork._runs r WHERE r.id = top);
    jobs int;
BEGIN
    WHILE visited < cardinality(drawn) LOOP
        visited := visited + 1;
        FOR run, parent_run, job, jobs IN
            SELECT c.run, c.parent_run, c.job, (SELECT r.jobs FROM legwork._runs r WHERE r.id = c.run AND c.is_nested)
            FROM legwork._children c
            WHERE c.parent_run = drawn[visited] AND c.token = (SELECT j.token FROM legwork._jobs j WHERE j.id = c.job) ORDER BY c.job
        LOOP
            is_drawn := (jobs <= jobs_left) IS TRUE;
            IF is_drawn THEN
                drawn := drawn || run;
                jobs_left := jobs_left - jobs;
            END IF;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;

-- Whether `prune` must keep a run: its parent has yet to hear how it ended, or a run above or below it in its project
-- did not end by `cutoff`.
CREATE FUNCTION legwork._is_kept_by_relative(subject bigint, cutoff timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM legwork._children c, legwork._child_news n
                   WHERE c.run = subject AND (n.parent_run, n.job) = (c.parent_run, c.job))
        OR EXISTS (
            WITH RECURSIVE above (run) AS (
                SELECT subject
                UNION ALL
                SELECT c.parent_run FROM above a, LATERAL (SELECT parent_run FROM legwork._children WHERE run = a.run AND is_nested OFFSET 0) c
            ), below (run) AS (
                SELECT subject
                UNION ALL
                SELECT c.run FROM below b, LATERAL (SELECT run FROM legwork._children WHERE parent_run = b.run AND is_nested OFFSET 0) c
            )
            SELECT FROM (TABLE above UNION ALL TABLE below) kin
            WHERE (SELECT finished_at IS NULL OR finished_at > cutoff FROM legwork._runs WHERE id = kin.run));
END $$;
