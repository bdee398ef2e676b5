SELECT wanted.runner, (SELECT true FROM legwork._draining WHERE runner = wanted.runner) IS TRUE AS is_draining,
       (SELECT true FROM legwork._sightings WHERE runner = wanted.runner AND seen_at > :lately
          AND (labels, projects, owners, dialects, requires)
              IS NOT DISTINCT FROM (:labels, :projects, :owners, :dialects, :requires)) IS TRUE AS was_noted
FROM (SELECT unnest(:runners) AS runner) wanted
