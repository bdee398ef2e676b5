UPDATE legwork._ready SET rank = $2, writer = $3 WHERE run = $1 AND rank <> $2
