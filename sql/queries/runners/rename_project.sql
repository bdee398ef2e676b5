-- $1 runners, $2 old name, $3 new name.
UPDATE legwork._sightings SET projects = array_replace(array_remove(projects, $3), $2, $3)
WHERE runner = ANY (ARRAY(SELECT runner FROM legwork._sightings WHERE runner = ANY ($1) AND $2 = ANY (projects)
                          FOR NO KEY UPDATE SKIP LOCKED))
