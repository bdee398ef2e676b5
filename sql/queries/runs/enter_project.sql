-- $1 name. Writes the row, so that a rival above READ COMMITTED fails rather than reads stale state.
INSERT INTO legwork._projects AS p (name) VALUES ($1)
ON CONFLICT (name) DO UPDATE SET name = p.name
RETURNING id
