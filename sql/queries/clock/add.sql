INSERT INTO legwork._clock (lead, writable_since) VALUES ($1, $2)
