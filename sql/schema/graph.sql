-- Mermaid reads markup, icons and even `direction TB` inside quotes, so all that could begin one is
-- written as a character code.
CREATE FUNCTION legwork._mermaid_label(name text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT '"' || replace(replace(coalesce(string_agg(
               CASE WHEN letter ~ '[][A-Za-z0-9 (),./:=_-]' OR ascii(letter) > 159 THEN letter ELSE '#' || ascii(letter) || ';' END,
               '' ORDER BY place), ' '), 'direction ', 'direction#32;'), ':fa-', '#58;fa-') || '"'
    FROM string_to_table(legwork._printable(left(name, 256)), NULL) WITH ORDINALITY AS letters (letter, place)
$$;

-- One scope's nodes, then their edges. A matrix and a caller are boxes around their jobs; a barrier is a dot.
-- A node's name is its number after `prefix`.
CREATE FUNCTION legwork._mermaid_scope(run bigint, caller bigint, indent text, prefix text) RETURNS SETOF text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids int4range := (SELECT int4range(s.first_node, s.first_node + s.nodes)
                      FROM legwork._jobs j, legwork._scope(j.scope) s WHERE j.id = caller);
    leg record;
BEGIN
    FOR leg IN SELECT n.id AS node, n.key, j.id, j.name, j.scope IS NOT NULL AS is_caller,
                      CASE WHEN a.job IS NULL THEN j.status ELSE 'running' END AS status,
                      row_number() OVER (PARTITION BY n.id ORDER BY j.id) AS place, count(*) OVER (PARTITION BY n.id) AS legs
               FROM legwork._nodes n
               LEFT JOIN LATERAL (SELECT * FROM legwork._jobs j WHERE j.run = n.run AND j.node = n.id OFFSET 0) j ON true
               LEFT JOIN LATERAL (SELECT a.job FROM legwork._attempts a WHERE a.run = j.run AND a.job = j.id OFFSET 0) a ON true
               WHERE n.run = $1 AND n.id >= lower(ids) AND n.id < upper(ids) ORDER BY n.id, j.id LOOP
        DECLARE
            box text := CASE leg.legs WHEN 1 THEN prefix || leg.node ELSE 'j' || leg.id END;
            inside text := indent || CASE leg.legs WHEN 1 THEN '' ELSE '  ' END;
        BEGIN
            IF leg.legs > 1 AND leg.place = 1 THEN
                RETURN NEXT format('%ssubgraph %s [%s]', indent, prefix || leg.node, legwork._mermaid_label(leg.key));
            END IF;
            IF leg.id IS NULL THEN
                RETURN NEXT format('%s%s((" "))', inside, box);
            ELSIF leg.is_caller THEN
                RETURN NEXT format('%ssubgraph %s [%s]', inside, box, legwork._mermaid_label(leg.name));
                RETURN QUERY SELECT legwork._mermaid_scope($1, leg.id, inside || '  ', prefix);
                RETURN NEXT inside || 'end';
            ELSE
                RETURN NEXT format('%s%s[%s]:::%s', inside, box, legwork._mermaid_label(leg.name), leg.status);
            END IF;
            IF leg.legs > 1 AND leg.place = leg.legs THEN
                RETURN NEXT indent || 'end';
            END IF;
        END;
    END LOOP;
    RETURN QUERY SELECT format('%s%s --> %s', indent, prefix || earlier, prefix || n.id)
                 FROM legwork._nodes n, unnest(n.waits_for) AS earlier
                 WHERE n.run = $1 AND n.id >= lower(ids) AND n.id < upper(ids) ORDER BY n.id, earlier;
END $$;

-- A box for each run that was started from this one, with a dotted edge from the job that started it.
CREATE FUNCTION legwork._mermaid_children(top bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    child record;
BEGIN
    FOR child IN SELECT * FROM legwork._descendants(top) LOOP
        IF child.is_drawn THEN
            RETURN NEXT format('  subgraph r%1$s ["run %1$s"]', child.run);
            RETURN QUERY SELECT legwork._mermaid_scope(r.id, r.root, '    ', format('r%sn', r.id)) FROM legwork._runs r WHERE r.id = child.run;
            RETURN NEXT '  end';
        ELSE
            RETURN NEXT format('  r%1$s["run %1$s"]', child.run);
        END IF;
        RETURN NEXT format('  %sn%s -.-> r%s', 'r' || nullif(child.parent_run, top),
                           (SELECT j.node FROM legwork._jobs j WHERE j.id = child.job), child.run);
    END LOOP;
END $$;

CREATE FUNCTION legwork.graph(run bigint) RETURNS text
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE
    root bigint := (SELECT r.root FROM legwork._runs r WHERE r.id = run);
    edges bigint := (SELECT sum(cardinality(n.waits_for)) FROM legwork._nodes n
                     WHERE n.run = ANY (ARRAY(SELECT d.run FROM legwork._descendants($1) d WHERE d.is_drawn) || $1));
BEGIN
    IF root IS NULL THEN
        RAISE 'there is no run %', run USING ERRCODE = 'no_data_found';
    ELSIF edges > 1000000 THEN
        RAISE 'found % edges in the graph of run %; the limit is 1000000', edges, run USING ERRCODE = 'program_limit_exceeded';
    END IF;
    RETURN array_to_string(ARRAY['flowchart LR'] || ARRAY(SELECT legwork._mermaid_scope(run, root, '  ', 'n'))
                           || ARRAY(SELECT legwork._mermaid_children(run)) || ARRAY[
        '  classDef success stroke:#1a7f37,stroke-width:2px',
        '  classDef failure stroke:#cf222e,stroke-width:2px',
        '  classDef running stroke:#bf8700,stroke-width:2px',
        '  classDef manual stroke:#0969da,stroke-width:2px',
        '  classDef cancelled,skipped stroke-dasharray:4'], E'\n');
END $$;
