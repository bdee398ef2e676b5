-- A reader may not call private functions, so this view reads the stored JSON itself. It reads only keys that
-- are public: those of a piece's `definition` and, for a step that is not cut yet, those of the spec.
CREATE VIEW legwork.workspaces AS
SELECT j.run, j.id AS job, j.step, written.kind, w.item ->> 'dir' AS dir, w.item ->> 'name' AS name,
       coalesce(reported.result, (SELECT 'running'::text FROM legwork._attempts a WHERE a.run = j.run AND a.job = j.id), j.status) AS status,
       coalesce(reported.outputs, '{}')::jsonb AS outputs
FROM legwork._jobs j
CROSS JOIN LATERAL (
    SELECT body ->> 'kind' AS kind, body -> 'workspaces' AS workspaces
    FROM (SELECT CASE WHEN j.step IS NULL THEN NULL WHEN NOT j.placeholder THEN j.data::json ELSE (
              SELECT t.body::json -> 'step' FROM legwork._texts t
              WHERE t.run = j.run AND t.id = (SELECT n.definition FROM legwork._nodes n WHERE n.run = j.run AND n.id = j.node))
          END OFFSET 0) stored (body) OFFSET 0) written
CROSS JOIN json_array_elements(CASE WHEN json_typeof(written.workspaces) = 'array' THEN written.workspaces END)
    WITH ORDINALITY AS w (item, ordinal)
LEFT JOIN legwork._results reported ON reported.job = j.id AND reported.ordinal = w.ordinal
WHERE j.step IS NOT NULL;

-- Such as `: "a/b", "c/d" failed`, for a piece that reports on its workspaces. Null for any other job.
CREATE FUNCTION legwork._failed_workspaces(job bigint) RETURNS text
LANGUAGE plpgsql STABLE SET enable_nestloop = on AS $$
DECLARE
    shown CONSTANT int := 20;
    titles text[];
BEGIN
    IF (SELECT j.step IS NOT NULL AND legwork._has_results(j.policy) FROM legwork._jobs j WHERE j.id = $1) THEN
        SELECT array_agg(w.dir || '/' || w.name ORDER BY w.dir COLLATE "C") INTO titles
        FROM legwork.workspaces w WHERE w.job = $1 AND w.status = 'failure';
    END IF;
    RETURN ': "' || array_to_string(titles[:shown], '", "') || '"'
           || CASE WHEN cardinality(titles) > shown THEN format(' and %s more', cardinality(titles) - shown) ELSE '' END || ' failed';
EXCEPTION WHEN invalid_text_representation THEN
    -- The piece is damaged, which is why it failed.
    RETURN NULL;
END $$;
