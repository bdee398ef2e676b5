SELECT known.* FROM unnest($2) AS wanted, LATERAL (
    SELECT workspace, step, ordinal, result, outputs FROM legwork._results WHERE run = $1 AND workspace = wanted OFFSET 0) known
