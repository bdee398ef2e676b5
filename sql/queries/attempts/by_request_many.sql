-- The first attempt of each request, and the second if it has several.
SELECT t.place, a.* FROM unnest($1) AS t (place int, runner text, request text), LATERAL (
    SELECT * FROM legwork._attempts WHERE runner = t.runner AND request = t.request ORDER BY ordinal LIMIT 2) a
