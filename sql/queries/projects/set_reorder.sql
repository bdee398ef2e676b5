UPDATE legwork._projects SET reorder = $2 WHERE id = $1
