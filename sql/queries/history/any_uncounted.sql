SELECT true FROM legwork._runs WHERE finished_at <> counted_end ORDER BY counted_end, id LIMIT 1
