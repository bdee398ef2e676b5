-- Builds the inputs of refused.sql, deep.sql, costly.sql and bounds.rs, and of the benchmark of memory.

-- The pattern for each number up to `times`: # is the number, and @ the one before it.
CREATE FUNCTION each(times int, pattern text, glue text DEFAULT E'\n') RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(replace(replace(pattern, '#', n::text), '@', (n - 1)::text), glue) FROM generate_series(1, times) n
$$;

CREATE FUNCTION github(jobs text, context json DEFAULT '{}') RETURNS bigint LANGUAGE sql AS $$
    SELECT legwork.submit('p', E'jobs:\n' || jobs, 'github', context)
$$;

CREATE FUNCTION gitlab(pipeline text, context json DEFAULT '{}') RETURNS bigint LANGUAGE sql AS $$
    SELECT legwork.submit('p', pipeline, 'gitlab', context)
$$;

CREATE FUNCTION steps(steps text) RETURNS bigint LANGUAGE sql AS $$
    SELECT legwork.submit_steps('p', ('{"batch_runs": {"enabled": true, "max_workspaces_per_batch": 1}, "steps": [' || steps || ']}')::jsonb)
$$;

CREATE FUNCTION matrix(legs int) RETURNS text LANGUAGE sql AS $$
    SELECT 'strategy: {matrix: {n: [' || each(legs, '#', ',') || ']}}'
$$;

-- Completes every job that can start, each with one output of this many bytes.
CREATE FUNCTION finish(bytes int) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(legwork.complete(token, 'success', jsonb_build_object('o', repeat('x', bytes))))
    FROM legwork.claim('runner', '{x}', 100)
$$;

-- Letters a and b in no order.
CREATE FUNCTION coin_flips(letters int) RETURNS text LANGUAGE sql AS $$
    SELECT translate(string_agg(md5(n::text), ''), '0123456789cdef', 'aaaaaaabbbbbbb') FROM generate_series(1, letters / 32) n
$$;

-- A small run whose second job expands to 100 legs of this many megabytes in all, once the first has ended.
CREATE FUNCTION swelling(project text, megabytes int) RETURNS bigint LANGUAGE sql AS $$
    SELECT legwork.submit(project, format('jobs: {a: {runs-on: x}, b: {runs-on: y, name: b, needs: a, if: always(),
        strategy: {matrix: {n: [%s], text: ["${{ needs.a.result }} ${{ vars.text }}"]}}}}', each(100, '#', ',')),
        context => json_build_object('vars', json_build_object('text', repeat('x', megabytes * 10000))))
$$;
