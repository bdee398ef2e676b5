//! A draining runner keeps its jobs, and gets no new one.

use legwork_tests::Next;

use crate::paths::{Way, on_every_path, try_start, two_pieces};
use crate::*;

#[tokio::test]
async fn no_path_gives_it_a_job_at_any_level_until_it_resumes() {
    on_every_path(async |path| {
        let admin = path.db.connect().await;
        for level in LEVELS {
            let call = path.prepare().await;
            path.conn.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
            admin.run("SELECT legwork.drain('runner')").await;
            assert_eq!(try_start(&path.conn, &call).await, None, "{path}, {level}");
            path.conn.run("COMMIT").await;
            admin.run("SELECT legwork.resume('runner')").await;
            if matches!(path.way, Way::NextPacked | Way::NextPiece) {
                assert_eq!(try_start(&path.conn, &call).await, None, "its batch has closed");
                path.assert_starts("claim('other', '{x}')").await;
            } else {
                path.assert_starts(&call).await;
            }
        }
        path.assert_starts(&path.prepare().await).await;
        assert_sound(&admin).await;
    })
    .await;
}

#[tokio::test]
async fn it_keeps_its_jobs_and_other_runners_carry_on() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(3)).await;
    let jobs = claim(&conn, "'{x}', request => 'r'").await;
    conn.run("SELECT legwork.drain('runner'), legwork.drain('runner'), legwork.drain('unseen')")
        .await;
    let runners = "SELECT name, draining, cardinality(jobs) FROM legwork.runners ORDER BY 1";
    assert_eq!(table(&conn, runners).await, ["(runner,t,1)", "(unseen,t,0)"]);
    assert_eq!(claim(&conn, "'{x}', request => 'r'").await, jobs, "a lost reply is given again");
    assert_eq!(conn.heartbeat(&jobs[0].token).await, "continue");
    finish(&conn, &jobs).await;
    assert_eq!(conn.claim("unseen", &["x"], 1).await, []);
    assert_eq!(conn.claim("other", &["x"], 1).await.len(), 1);
    conn.run("SELECT legwork.resume('runner'), legwork.resume('other')").await;
    assert_eq!(table(&conn, runners).await, ["(other,f,1)", "(runner,f,0)", "(unseen,t,0)"]);
}

#[tokio::test]
async fn a_drain_waits_for_a_claim_that_is_still_open() {
    let (db, runner) = fresh().await;
    let admin = db.connect().await;
    runner.submit(&legs(3)).await;
    runner.run("BEGIN").await;
    claim(&runner, "'{x}'").await;
    tokio::join!(admin.run("SELECT legwork.drain('runner')"), async {
        someone_waits(&runner).await;
        runner.run("COMMIT").await;
    });
    assert_eq!(runner.claim_all().await, []);
}

#[tokio::test]
async fn a_drain_that_is_rolled_back_leaves_the_runner_at_work() {
    let (db, runner) = fresh().await;
    let admin = db.connect().await;
    runner.submit(&legs(2)).await;
    admin.run("BEGIN; SELECT legwork.drain('runner')").await;
    assert_eq!(runner.claim_all().await, []);
    assert_eq!(admin.claim_all().await, []);
    admin.run("ROLLBACK").await;
    assert_eq!(claim(&runner, "'{x}'").await.len(), 1);
    assert_eq!(claim(&admin, "'{x}'").await.len(), 1);
}

#[tokio::test]
async fn it_does_not_linger_in_a_batch_for_a_step_that_may_come() {
    let (_db, conn) = fresh().await;
    let mut spec = two_pieces();
    spec["steps"].as_array_mut().unwrap().pop();
    spec["batch_runs"]["linger_seconds"] = 60.into();
    conn.submit_steps(&spec, false).await;
    let jobs = conn.claim_all().await;
    finish(&conn, &jobs).await;
    assert_eq!(conn.next_in_batch(&jobs[0].token).await, Next::Wait);
    conn.run("SELECT legwork.drain('runner')").await;
    assert_eq!(conn.next_in_batch(&jobs[0].token).await, Next::Done);
    assert_sound(&conn).await;
}
