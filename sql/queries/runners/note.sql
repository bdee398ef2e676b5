INSERT INTO legwork._sightings (runner, labels, projects, owners, dialects, requires, seen_at)
SELECT unnest(:runners), :labels, :projects, :owners, :dialects, :requires, clock_timestamp()
ON CONFLICT (runner) DO UPDATE
SET labels = :labels, projects = :projects, owners = :owners, dialects = :dialects, requires = :requires,
    seen_at = excluded.seen_at
