SELECT EXISTS (SELECT FROM legwork._draining WHERE runner = :runner) AS is_draining,
       EXISTS (SELECT FROM legwork._sightings WHERE runner = :runner AND seen_at > :lately
                 AND (labels, projects, owners, dialects, requires)
                     IS NOT DISTINCT FROM (:labels, :projects, :owners, :dialects, :requires)) AS was_noted
