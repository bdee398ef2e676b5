SELECT runner FROM legwork._sightings WHERE $1 = ANY (projects)
