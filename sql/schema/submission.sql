-- Of a run that 0.1.0 stored, only the context that its jobs get was kept.
CREATE FUNCTION legwork.submission(run bigint) RETURNS TABLE (dialect text, workflow text, context json)
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET enable_seqscan = off AS $$
BEGIN
    SELECT r.dialect, s.workflow, coalesce(s.context, (SELECT t.body FROM legwork._texts t WHERE t.run = r.id AND t.id = 0))::json
    INTO dialect, workflow, context
    FROM legwork._runs r LEFT JOIN legwork._submissions s ON s.run = r.id WHERE r.id = submission.run;
    IF NOT FOUND THEN
        RAISE 'there is no run %', run USING ERRCODE = 'no_data_found';
    END IF;
    RETURN NEXT;
END $$;
