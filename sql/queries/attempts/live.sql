SELECT a.* FROM unnest($1) AS t (run bigint, job bigint, token text), LATERAL (
    SELECT token, runner, cancel FROM legwork._attempts WHERE run = t.run AND job = t.job AND token = t.token OFFSET 0) a
