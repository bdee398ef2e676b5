-- Offers put on show by the transactions $1 to $2.
SELECT rank, turn, job, label_set, guarded, project FROM legwork._ready WHERE writer BETWEEN $1 AND $2 LIMIT $3
