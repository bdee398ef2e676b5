-- $1 now, $2 how many. Attempts that ran out, and runs to review, which have no job. Projects take turns,
-- in a new order each time, and so do the runs of one project: a backlog in one cannot keep out the others.
SELECT run, job, label_set, owner, project FROM (
    SELECT *, row_number() OVER (PARTITION BY project ORDER BY place_in_run, since, run) AS place_in_project
    FROM (SELECT a.run, a.job, a.label_set, a.owner, a.project,
                 least(lease_until, deadline) AS since, row_number() OVER (PARTITION BY a.run ORDER BY a.job) AS place_in_run
          FROM legwork._attempts a WHERE least(lease_until, deadline) <= $1
          UNION ALL
          SELECT id, NULL, 0, 0, project, review_at, 1 FROM legwork._runs WHERE review_at <= $1
          UNION ALL
          SELECT r.id, NULL, 0, 0, r.project, $1, 1 FROM (SELECT DISTINCT parent_run FROM legwork._child_news) n,
                 LATERAL (SELECT id, project FROM legwork._runs WHERE id = n.parent_run OFFSET 0) r) due) ranked
ORDER BY place_in_project, random() LIMIT $2
