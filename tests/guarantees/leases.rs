//! Leases, tokens and `sweep`.

use legwork_tests::Conn;

use crate::{ONE_JOB, THREE_LEGS, assert_sound, fresh, lease, someone_waits, submit_to};

async fn sweep_after(conn: &Conn, interval: &str) -> i32 {
    conn.age(interval).await;
    conn.sweep().await
}

async fn assert_ended(conn: &Conn, run: i64, status: &str, reason: &str) {
    let job = conn.job(run, "a").await;
    assert_eq!(job.status, status);
    assert!(job.error.as_ref().unwrap().contains(reason), "{job:?}");
    assert_eq!(conn.run_status(run).await, status);
    assert_sound(conn).await;
}

#[tokio::test]
async fn an_unacknowledged_job_goes_back_and_its_old_token_changes_nothing() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    let lost = lease(&conn).await;
    assert_eq!(sweep_after(&conn, "30 seconds").await, 0);
    assert_eq!(sweep_after(&conn, "31 seconds").await, 1);
    let again = lease(&conn).await;
    assert_eq!((again.job, again.attempt), (lost.job, 2));
    assert_eq!(conn.heartbeat(&lost.token).await, "lost");
    assert!(!conn.complete(&lost.token, "failure").await);
    assert!(conn.complete(&again.token, "success").await);
    assert!(!conn.complete(&lost.token, "success").await);
    assert_eq!(conn.run_status(run).await, "success");
}

#[tokio::test]
async fn heartbeats_keep_a_job_and_silence_after_one_fails_it() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    let job = lease(&conn).await;
    for _ in 0..3 {
        assert_eq!(conn.heartbeat(&job.token).await, "continue");
        assert_eq!(sweep_after(&conn, "40 seconds").await, 0);
    }
    assert_eq!(sweep_after(&conn, "40 seconds").await, 1);
    assert!(!conn.complete(&job.token, "success").await);
    assert_ended(&conn, run, "failure", "runner was lost").await;
}

#[tokio::test]
async fn a_job_that_is_never_acknowledged_fails_in_the_end() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    for _ in 0..5 {
        lease(&conn).await;
        assert_eq!(sweep_after(&conn, "2 minutes").await, 1);
    }
    assert_ended(&conn, run, "failure", "unacknowledged").await;
}

#[tokio::test]
async fn without_a_lease_only_the_timeout_ends_an_attempt() {
    let (_db, conn) = fresh().await;
    let run = conn.submit("jobs: {a: {runs-on: x, timeout-minutes: 90}}").await;
    conn.claim_all().await;
    assert_eq!(sweep_after(&conn, "89 minutes").await, 0);
    assert_eq!(sweep_after(&conn, "2 minutes").await, 1);
    assert!(conn.job(run, "a").await.error.unwrap().contains("timeout"));
}

#[tokio::test]
async fn only_the_same_completion_may_be_repeated() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    let job = lease(&conn).await;
    let (ids, _) = job.token.rsplit_once('.').unwrap();
    for unknown in ["", "nonsense", ids, &format!("{ids}.{:032}", 0)] {
        assert_eq!(conn.heartbeat(unknown).await, "lost");
        assert!(!conn.complete(unknown, "success").await);
    }
    assert!(conn.complete(&job.token, "failure").await);
    assert!(conn.complete(&job.token, "failure").await);
    assert!(!conn.complete(&job.token, "success").await);

    conn.execute("SELECT legwork.rerun($1)", &[&run]).await.unwrap();
    lease(&conn).await;
    assert!(conn.complete(&job.token, "failure").await);
    assert_eq!(conn.job(run, "a").await.status, "running");
}

#[tokio::test]
async fn a_cancelled_job_keeps_its_slot_until_its_own_deadline() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('acme/web', 1)").await;
    let run = conn.submit(ONE_JOB).await;
    let job = conn.claim_all().await.remove(0);
    conn.submit(ONE_JOB).await;
    conn.cancel(run).await;
    assert_eq!(sweep_after(&conn, "4 minutes").await, 0);
    assert_eq!(conn.heartbeat(&job.token).await, "cancel");
    conn.cancel(run).await;
    assert_eq!(conn.claim_all().await, []);
    assert_eq!(sweep_after(&conn, "61 seconds").await, 1);
    assert_ended(&conn, run, "cancelled", "did not stop").await;
    assert_eq!(conn.claim_all().await.len(), 1);
}

#[tokio::test]
async fn two_sweeps_end_an_attempt_once() {
    let (db, first) = fresh().await;
    let second = db.connect().await;
    first.submit(THREE_LEGS).await;
    first.run("SELECT legwork.claim('runner', '{x}', 3, lease => '1 minute')").await;
    first.age("2 minutes").await;
    first.run("BEGIN").await;
    assert_eq!(first.sweep().await, 3);
    assert_eq!(second.sweep().await, 0);
    assert_eq!(lease(&first).await.attempt, 2);
    first.run("COMMIT").await;
    assert_eq!(second.sweep().await, 0);
    assert_sound(&first).await;
}

#[tokio::test]
async fn a_sweep_leaves_what_an_open_transaction_holds_and_does_the_rest() {
    let grouped = "jobs: {a: {runs-on: x, concurrency: g}}";
    for (workflow, cap, holding) in [
        (ONE_JOB, -1, "seal_run(1)"),
        (grouped, -1, "submit('held', 'jobs: {a: {runs-on: y, concurrency: other}}')"),
        (ONE_JOB, 5, "configure('held', 6)"),
        (ONE_JOB, -1, "configure('held', 6)"),
    ] {
        let (db, conn) = fresh().await;
        conn.run(&format!("SELECT legwork.configure('held', {cap})")).await;
        for project in ["held", "free"] {
            submit_to(&conn, project, workflow).await;
            lease(&conn).await;
        }
        conn.age("2 minutes").await;
        let holder = db.connect().await;
        holder.run(&format!("BEGIN; SELECT legwork.{holding}")).await;
        conn.run("SET lock_timeout = '5s'").await;
        assert_eq!(conn.sweep().await, 1, "{holding}");
        assert_eq!(lease(&conn).await.project, "free");
        holder.run("COMMIT").await;
        assert_eq!(conn.sweep().await, 1, "{holding}");
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_heartbeat_that_a_sweep_did_not_see_saves_its_job() {
    let (db, runner) = fresh().await;
    let sweeper = db.connect().await;
    runner.submit(ONE_JOB).await;
    let job = lease(&runner).await;
    runner.age("2 minutes").await;
    runner.run("BEGIN").await;
    assert_eq!(runner.heartbeat(&job.token).await, "continue");
    let commit = async {
        someone_waits(&runner).await;
        runner.run("COMMIT").await;
    };
    assert_eq!(tokio::join!(sweeper.sweep(), commit).0, 0);
    assert!(runner.complete(&job.token, "success").await);
}

#[tokio::test]
async fn a_held_run_does_not_use_up_a_sweep() {
    let (db, conn) = fresh().await;
    for _ in 0..4 {
        conn.submit(&crate::legs(256)).await;
    }
    let last = conn.submit(ONE_JOB).await;
    conn.run("SELECT legwork.claim('runner', '{x}', 2000, lease => '1 minute')").await;
    conn.age("2 minutes").await;
    let holder = db.connect().await;
    holder.run(&format!("BEGIN; SELECT legwork.seal_run(generate_series(1, {last} - 1))")).await;
    assert_eq!(conn.sweep().await, 1);
}
