UPDATE legwork._attempts SET cancel = true, deadline = least(deadline, $3) WHERE run = $1 AND job = $2
RETURNING number, runner, feed_position
