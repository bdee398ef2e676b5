-- $1 run, $2 a caller whose stored scope is damaged. Only a run's root can have no node, and its text is 2.
SELECT coalesce(min(scope_text), 2) AS text, coalesce(min(id), 0) AS first_node, count(*)::int AS nodes,
       count(*) FILTER (WHERE phase <> 'ended')::int AS open_nodes,
       coalesce((array_agg(result ORDER BY array_position('{failure, cancelled, success}', result))
                 FILTER (WHERE phase = 'ended' AND definition IS NOT NULL))[1], 'skipped') AS result
FROM legwork._nodes WHERE run = $1 AND caller = $2
