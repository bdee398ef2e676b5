//! What runner and client keys reach, through the functions that the service calls.

use legwork_tests::{Claimed, Conn};
use serde_json::{Value, json};

use crate::{ONE_JOB, fresh, settle, submit_to};

async fn add(conn: &Conn, call: &str) -> String {
    conn.value(&format!("SELECT legwork.add_{call}"), &[]).await
}

async fn claim(conn: &Conn, key: &str) -> Vec<Claimed> {
    conn.rows("SELECT * FROM legwork.keyed_claim($1, 9, 'r', '1 minute')", &[&key]).await
}

/// The SQLSTATE that it is refused with, if it is.
async fn complete(conn: &Conn, key: &str, token: &str) -> Option<String> {
    let sql = "SELECT sqlstate
               FROM legwork.keyed_complete(ARRAY[$1], ARRAY[$2], '{success}', NULL, NULL)";
    conn.value(sql, &[&key, &token]).await
}

#[tokio::test]
async fn a_runner_key_claims_only_within_its_projects_and_labels() {
    let (_db, conn) = fresh().await;
    let foreign = submit_to(&conn, "theirs", ONE_JOB).await;
    let own = submit_to(&conn, "ours", "jobs: {a: {runs-on: gpu}, b: {runs-on: x}}").await;
    assert_eq!(claim(&conn, &add(&conn, "runner('nowhere', '{x}', '{}')").await).await, []);
    let key = add(&conn, "runner('r', '{x}', '{ours}')").await;
    for (run, sqlstate) in [(foreign, "P0002"), (own, "55000")] {
        let sql = "SELECT legwork.keyed_claim_job($1, $2, NULL, NULL)";
        let job = conn.job(run, "a").await.id;
        assert_eq!(conn.refusal(sql, &[&key, &job]).await.sqlstate, sqlstate);
    }
    let claimed = claim(&conn, &key).await;
    assert_eq!(Vec::from_iter(claimed.iter().map(|job| (job.run, &*job.key))), [(own, "b")]);
}

#[tokio::test]
async fn a_runner_key_uses_only_its_own_tokens_and_only_until_it_is_revoked() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    let holder = add(&conn, "runner('holder', '{x}')").await;
    let other = add(&conn, "runner('other', '{x}')").await;
    let token = claim(&conn, &holder).await.remove(0).token;
    let beat = "SELECT legwork.keyed_heartbeat($1, $2)";
    assert_eq!(claim(&conn, &other).await, []);
    assert_eq!(conn.value::<String>(beat, &[&other, &token]).await, "lost");
    assert_eq!(complete(&conn, &other, &token).await.unwrap(), "55000");
    assert_eq!(complete(&conn, &holder, &token).await, None);
    assert_eq!(complete(&conn, &other, &token).await.unwrap(), "55000");

    conn.run("SELECT legwork.revoke_key('holder')").await;
    assert_eq!(conn.refusal(beat, &[&holder, &token]).await.sqlstate, "28000");
    assert_eq!(complete(&conn, &holder, &token).await.unwrap(), "28000");
}

#[tokio::test]
async fn a_client_key_finds_nothing_outside_its_projects() {
    let (_db, conn) = fresh().await;
    let run = submit_to(&conn, "theirs", ONE_JOB).await;
    let job = conn.job(run, "a").await.id;
    submit_to(&conn, "ours", ONE_JOB).await;
    let key = add(&conn, "client('c', '{ours}')").await;
    let runner = add(&conn, "runner('r', '{x}')").await;
    let calls = [
        format!("submit($1, 'theirs', '{ONE_JOB}', NULL, NULL, NULL)"),
        "submit_steps($1, 'theirs', '{\"steps\": []}', NULL, NULL)".to_owned(),
        format!("run($1, {run})"),
        format!("timeline($1, {run})"),
        format!("estimate($1, {run})"),
        format!("why($1, {job})"),
        format!("cancel($1, {run})"),
        format!("rerun($1, {run}, NULL, NULL)"),
        format!("add_step($1, {run}, '{{}}')"),
        format!("seal_run($1, {run})"),
        format!("cancel_job($1, {job})"),
        format!("play($1, {job})"),
        format!("rerun_job($1, {job})"),
    ];
    for call in calls.map(|call| format!("SELECT legwork.keyed_{call}")) {
        assert_eq!(conn.refusal(&call, &[&key]).await.sqlstate, "P0002", "{call}");
        assert_eq!(conn.refusal(&call, &[&runner]).await.sqlstate, "42501", "{call}");
    }
    settle(&conn).await;
    for source in ["events($1, NULL, NULL)", "demand($1)"] {
        let sql = format!("SELECT DISTINCT project FROM legwork.keyed_{source}");
        assert_eq!(conn.rows::<Value>(&sql, &[&key]).await, [json!({"project": "ours"})]);
    }
}

#[tokio::test]
async fn no_key_or_token_shows_in_a_view_an_event_or_an_error() {
    let (_db, conn) = fresh().await;
    conn.submit(crate::THREE_LEGS).await;
    let key = add(&conn, "runner('r', '{x}')").await;
    let jobs = claim(&conn, &key).await;
    complete(&conn, &key, &jobs[0].token).await;
    conn.heartbeat(&jobs[1].token).await;
    let next = conn.refusal("SELECT legwork.keyed_next($1, $2)", &[&key, &jobs[1].token]).await;
    let wrong_kind = conn.refusal("SELECT legwork.keyed_demand($1)", &[&key]).await;

    let mut shown = next.message + &wrong_kind.message;
    let sql = "SELECT string_agg(query_to_xml('SELECT * FROM legwork.' || name, true, true, '')::text, '')
        FROM (SELECT viewname::text FROM pg_views WHERE schemaname = 'legwork'
              UNION VALUES ('events()'), ('_keys'), ('check()'), ('timeline(1)'),
                           ('jobs, legwork.why(id)')) readable (name)";
    for _ in 0..2 {
        settle(&conn).await;
        shown += &conn.value::<String>(sql, &[]).await;
        conn.age("2 minutes").await;
        conn.sweep().await;
    }
    assert!(shown.contains("job.running") && !shown.contains(&key[4..]));
    assert!(jobs.iter().all(|job| !shown.contains(job.token.rsplit('.').next().unwrap())));
}
