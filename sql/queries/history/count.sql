SELECT FROM legwork._count_finished_runs()
