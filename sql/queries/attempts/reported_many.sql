-- What each token was completed with, and by whom.
SELECT done.* FROM unnest($1) AS t (run bigint, job bigint, token text), LATERAL (
    SELECT token, runner, reported FROM legwork._jobs WHERE id = t.job AND token = t.token AND reported IS NOT NULL
    UNION ALL
    SELECT token, runner, reported FROM legwork._past_attempts
    WHERE run = t.run AND job = t.job AND token = t.token AND reported IS NOT NULL
    LIMIT 1) done
