-- Offers made by the transactions $1 to $2.
SELECT label_set, project, owner, dialect, mixed, rank, run, place, job, node, since FROM legwork._ready
WHERE writer BETWEEN $1 AND $2 LIMIT $3
