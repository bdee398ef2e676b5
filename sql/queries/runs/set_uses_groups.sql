UPDATE legwork._runs SET uses_groups = true WHERE id = $1 AND NOT uses_groups
