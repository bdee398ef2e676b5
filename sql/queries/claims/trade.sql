-- $1 run, $2 node, $3 job, $4 the job's place, $5 its owner, as in take_offer.sql.
-- A throttled leg takes the slot of the last leg on offer, which is held in its place.
WITH offered AS MATERIALIZED (
    SELECT job FROM legwork._ready WHERE run = $1 AND node = $2 AND label_set <> 0 AND owner = $5
    ORDER BY job DESC LIMIT 1 FOR UPDATE SKIP LOCKED
), taken AS (
    DELETE FROM legwork._throttled WHERE ctid = (
        SELECT ctid FROM legwork._throttled
        WHERE run = $1 AND node = $2 AND place = $4 AND job = $3 AND EXISTS (SELECT FROM offered) FOR UPDATE SKIP LOCKED)
    RETURNING job
), displaced AS (
    DELETE FROM legwork._ready WHERE run = $1 AND node = $2 AND job = (SELECT job FROM offered) AND EXISTS (SELECT FROM taken)
    RETURNING run, node, job, label_set, place
)
INSERT INTO legwork._throttled (run, node, job, label_set, place) SELECT * FROM displaced
