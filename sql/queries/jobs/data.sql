SELECT data FROM legwork._jobs WHERE id = $1
