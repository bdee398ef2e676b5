//! A project's `max_running`.

use std::cell::Cell;
use std::time::Duration;

use legwork_tests::{Claimed, Conn, Refusal, eventually};

use crate::{LEVELS, ONE_JOB, assert_sound, fresh, legs, submit_to};

const CLAIM: &str = "SELECT * FROM legwork.claim('runner', '{x}', 2)";
const CLAIM_LAST: &str = "SELECT * FROM legwork.claim_job(
    coalesce((SELECT max(id) FROM legwork.jobs WHERE status = 'queued'),
             (SELECT max(id) FROM legwork.jobs)), 'runner', '{x}')";

async fn cap(conn: &Conn, max_running: i32) {
    conn.execute("SELECT legwork.configure('acme/web', $1)", &[&max_running]).await.unwrap();
}

/// `None` after a serialisation failure.
fn unless_overtaken<T>(answer: Result<T, Refusal>) -> Option<T> {
    answer.inspect_err(|refusal| assert_eq!(refusal.sqlstate, "40001", "{refusal:?}")).ok()
}

#[tokio::test]
async fn a_cap_may_be_set_lowered_paused_and_lifted_while_jobs_run() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(9)).await;
    let mut running = conn.claim("runner", &["x"], 2).await;
    cap(&conn, 3).await;
    running.extend(conn.claim_all().await);
    assert_eq!(running.len(), 3);

    cap(&conn, 2).await;
    conn.run("SELECT legwork.configure('acme/web', weight => 2)").await;
    conn.complete(&running[0].token, "success").await;
    assert_eq!(conn.claim_all().await, []);
    conn.complete(&running[1].token, "success").await;
    assert_eq!(conn.claim_all().await.len(), 1);

    cap(&conn, 0).await;
    conn.complete(&running[2].token, "success").await;
    let other = submit_to(&conn, "other", ONE_JOB).await;
    assert_eq!(Vec::from_iter(conn.claim_all().await.iter().map(|job| job.run)), [other]);
    cap(&conn, -1).await;
    assert_eq!(conn.claim_all().await.len(), 5);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_run_that_ended_before_the_cap_obeys_it_when_it_goes_again() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&legs(3)).await;
    conn.drain().await;
    cap(&conn, 1).await;
    conn.execute("SELECT legwork.rerun($1, false)", &[&run]).await.unwrap();
    assert_eq!(conn.claim_all().await.len(), 1);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn racing_runners_never_hold_more_than_the_cap() {
    const CAP: usize = 3;
    let (db, conn) = fresh().await;
    cap(&conn, CAP as i32).await;
    for _ in 0..4 {
        conn.submit(&legs(15)).await;
    }
    let (held, done) = (Cell::new(0), Cell::new(0));
    let runner = async |level: &str, claim: &str| {
        let conn = db.connect().await;
        conn.run(&format!("SET default_transaction_isolation = '{level}'")).await;
        let complete = async |token: &str| {
            let answer = conn.execute("SELECT legwork.complete($1, 'success')", &[&token]).await;
            unless_overtaken(answer.map_err(Refusal::from)).is_some()
        };
        let work = async || {
            let jobs = unless_overtaken(conn.try_rows::<Claimed>(claim, &[]).await);
            held.set(held.get() + jobs.as_ref().map_or(0, Vec::len));
            assert!(held.get() <= CAP, "{} jobs are held", held.get());
            for job in jobs.unwrap_or_default() {
                tokio::time::sleep(Duration::from_millis(10)).await;
                held.set(held.get() - 1);
                while !complete(&job.token).await {}
                done.set(done.get() + 1);
            }
            done.get() == 60
        };
        eventually("every job is done", work).await;
    };
    let pair = async |level| tokio::join!(runner(level, CLAIM), runner(level, CLAIM_LAST));
    tokio::join!(pair(LEVELS[0]), pair(LEVELS[1]), pair(LEVELS[2]));
    assert_sound(&conn).await;
}
