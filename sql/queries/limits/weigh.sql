INSERT INTO legwork._accounts AS a (account, kind, name, weight, running) VALUES ($1, $2, $3, coalesce($4, 1), 0)
ON CONFLICT (account) DO UPDATE SET weight = coalesce($4, a.weight, 1)
