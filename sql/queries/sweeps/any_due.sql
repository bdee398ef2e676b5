-- Reads all of _attempts, which holds only running jobs: an index here would make heartbeats write it.
SELECT EXISTS (SELECT FROM legwork._runs WHERE review_at <= $1)
    OR EXISTS (SELECT FROM legwork._attempts WHERE least(lease_until, deadline) <= $1)
    OR EXISTS (SELECT FROM legwork._child_news n WHERE (SELECT true FROM legwork._runs WHERE id = n.parent_run))
