-- $1 job, whose run is locked, $2 what its front end keeps for it from now on.
UPDATE legwork._jobs SET data = $2 WHERE id = $1
