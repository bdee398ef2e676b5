//! Handing back a job whose work has not begun.

use legwork_tests::shorthand::{assert_sound, settle, someone_waits};
use legwork_tests::{Conn, Next};
use serde_json::json;

use crate::{columns, fresh, matrix, submit_gitlab, waits};

async fn release(conn: &Conn, token: &str) -> bool {
    let released = conn.value("SELECT legwork.release($1)", &[&token]).await;
    assert_sound(conn).await;
    released
}

#[tokio::test]
async fn a_released_job_is_offered_again_and_no_attempt_is_counted() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('acme/web', 1)").await;
    let run = submit_gitlab(&conn, "a: {script: x}").await;
    // More often than a lease may run out.
    for _ in 0..7 {
        let job = conn.claim("r", &[], 1).await.remove(0);
        assert_eq!(job.attempt, 1);
        assert!(release(&conn, &job.token).await);
        assert!(!release(&conn, &job.token).await);
        assert_eq!(conn.heartbeat(&job.token).await, "lost");
        assert!(!conn.complete(&job.token, "success").await);
    }
    let shown = "status, attempt, runner, started_at, waits_for";
    assert_eq!(columns(&conn, run, shown).await, ["(queued,0,,,runner)"]);
    assert_eq!(conn.value::<i64>("SELECT count(*) FROM legwork.past_attempts", &[]).await, 0);
    settle(&conn).await;
    let sql = "SELECT ARRAY(SELECT kind FROM legwork.events() WHERE job IS NOT NULL LIMIT 3)";
    assert_eq!(
        conn.value::<Vec<String>>(sql, &[]).await,
        ["job.queued", "job.running", "job.queued"]
    );
    conn.drain().await;
    assert_eq!(columns(&conn, run, "status, attempt").await, ["(success,1)"]);
}

#[tokio::test]
async fn a_job_that_has_had_a_heartbeat_stays_with_its_runner() {
    let (_db, conn) = fresh().await;
    submit_gitlab(&conn, "a: {script: x}").await;
    let job = conn.claim("r", &[], 1).await.remove(0);
    conn.heartbeat(&job.token).await;
    assert!(!release(&conn, &job.token).await);
    assert!(conn.complete(&job.token, "success").await);
    assert!(!release(&conn, &job.token).await);
}

#[tokio::test]
async fn of_a_heartbeat_and_a_release_that_race_only_the_first_succeeds() {
    let (db, conn) = fresh().await;
    let rival = db.connect().await;
    submit_gitlab(&conn, "a: {script: x, parallel: 2}").await;
    let jobs = conn.claim("r", &[], 2).await;
    let commit = async || {
        someone_waits(&conn).await;
        conn.run("COMMIT").await;
    };
    conn.run("BEGIN").await;
    assert_eq!(conn.heartbeat(&jobs[0].token).await, "continue");
    assert!(!tokio::join!(release(&rival, &jobs[0].token), commit()).0);

    conn.run("BEGIN").await;
    assert!(release(&conn, &jobs[1].token).await);
    assert_eq!(tokio::join!(rival.heartbeat(&jobs[1].token), commit()).0, "lost");
}

#[tokio::test]
async fn a_released_leg_keeps_its_slot_and_its_group() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&matrix(3, "max-parallel: 1,", "")).await;
    let last = conn.claim_job(conn.job(run, "a (3)").await.id, "r", &["x"]).await.unwrap();
    assert!(release(&conn, &last.token).await);
    assert_eq!(waits(&conn, run).await, "slot slot runner");
    conn.drain().await;

    let run = conn.submit(&matrix(2, "", "concurrency: g,")).await;
    assert!(release(&conn, &conn.claim_all().await[0].token).await);
    assert_eq!(waits(&conn, run).await, "runner group");
}

#[tokio::test]
async fn a_released_leg_frees_its_slot_for_legs_of_other_labels() {
    let (_db, conn) = fresh().await;
    let file = "jobs: {a: {runs-on: '${{ matrix.os }}', strategy: {max-parallel: 1, matrix: {os: [x, y]}}}}";
    let run = conn.submit(file).await;
    assert!(release(&conn, &conn.claim("r", &["y"], 1).await[0].token).await);
    assert_eq!(waits(&conn, run).await, "runner runner");
    assert_eq!(conn.claim("r", &["x", "y"], 2).await.len(), 1);
}

#[tokio::test]
async fn a_job_that_was_cancelled_meanwhile_ends_when_it_is_released() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&matrix(2, "max-parallel: 1,", "")).await;
    let job = conn.claim_all().await.remove(0);
    conn.cancel(run).await;
    assert!(release(&conn, &job.token).await);
    assert_eq!(columns(&conn, run, "status, attempt").await, ["(cancelled,0)"; 2]);
    assert_eq!(conn.run_status(run).await, "cancelled");
}

#[tokio::test]
async fn releasing_a_job_of_a_batch_closes_the_batch_and_offers_the_job_to_anyone() {
    let (_db, conn) = fresh().await;
    let steps = json!([{"kind": "tree_builder", "ref": "a"}, {"kind": "indexer", "ref": "a"}]);
    let spec =
        json!({"batch_runs": {"enabled": true, "max_concurrent_batches": 1}, "steps": steps});
    for is_packed in [false, true] {
        let run = match is_packed {
            true => {
                conn.submit_with(&matrix(2, "", ""), "github", &json!({"pack": {"a": 2}})).await
            }
            false => conn.submit_steps(&spec, true).await,
        };
        let first = conn.claim("r", &["x"], 1).await.remove(0);
        conn.complete(&first.token, "success").await;
        let Next::Work(second) = conn.next_in_batch(&first.token).await else { panic!("no work") };
        assert!(release(&conn, &second.token).await);
        assert_eq!(conn.next_in_batch(&first.token).await, Next::Done);
        assert_eq!(waits(&conn, run).await, "- runner");
        let sql = "SELECT status || ' ' || jobs FROM legwork.batches WHERE id = $1";
        assert_eq!(conn.value::<String>(sql, &[&first.batch]).await, "closed 1");
        let again = conn.drain().await.remove(0);
        assert_eq!((again.job, again.attempt), (second.job, 1));
        assert_ne!(again.batch, first.batch);
        assert_eq!(conn.run_status(run).await, "success");
    }
}
