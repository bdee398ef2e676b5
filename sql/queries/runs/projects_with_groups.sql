SELECT DISTINCT project FROM legwork._runs WHERE id = ANY ($1) AND uses_groups ORDER BY project
