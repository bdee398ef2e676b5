-- $1 old name, $2 new name. The index gives the runs in the order of their ids, which is the order to lock them in.
UPDATE legwork._runs SET project_name = $2 WHERE project_name = $1
