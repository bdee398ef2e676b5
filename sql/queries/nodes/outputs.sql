SELECT n.* FROM unnest($2) AS wanted, LATERAL (
    SELECT id, outputs FROM legwork._nodes
    WHERE run = $1 AND id = wanted AND phase = 'ended' AND has_outputs AND outputs IS NOT NULL OFFSET 0) n
