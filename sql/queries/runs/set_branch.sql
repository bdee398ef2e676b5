UPDATE legwork._runs SET branch = encode(sha256(convert_to($2, 'UTF8')), 'hex') WHERE id = $1 AND $2 IS NOT NULL
