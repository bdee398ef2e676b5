//! The promises under races, faults, limits and roles.

mod bounds;
mod caps;
mod claim_bytes;
mod clock;
mod complete_many;
mod damage;
mod event_pages;
mod events;
mod fair_share;
mod histories;
mod install;
mod interface;
mod keys;
mod leases;
mod limits;
mod prune;
mod requests;
mod restore;
mod roles;
mod standby;
mod wakeups;

use legwork_tests::{Claimed, Conn, Db, Refusal, eventually};
use serde::Deserialize;

const ONE_JOB: &str = "jobs: {a: {runs-on: x}}";
const THREE_LEGS: &str = "jobs: {a: {runs-on: x, strategy: {matrix: {n: [1, 2, 3]}}}}";

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Event {
    cursor: String,
    project: String,
    run: i64,
    kind: String,
}

async fn fresh() -> (Db, Conn) {
    let db = Db::new().await;
    let conn = db.connect().await;
    (db, conn)
}

async fn submit_to(conn: &Conn, project: &str, workflow: &str) -> i64 {
    conn.value("SELECT legwork.submit($1, $2)", &[&project, &workflow]).await
}

/// The next job, on a lease of a minute.
async fn lease(conn: &Conn) -> Claimed {
    let sql = "SELECT * FROM legwork.claim('runner', '{x}', lease => '1 minute')";
    conn.rows(sql, &[]).await.pop().expect("a job on offer")
}

/// Waits until the feed can show all that is committed, which other tests' transactions delay.
async fn settle(conn: &Conn) {
    let now: String = conn.value("SELECT pg_current_xact_id()::text", &[]).await;
    let sql = "SELECT pg_snapshot_xmin(pg_current_snapshot()) > $1::text::xid8";
    eventually("older transactions end", async || conn.value(sql, &[&now]).await).await;
}

async fn page(conn: &Conn, after: Option<&Event>, size: i32) -> Result<Vec<Event>, Refusal> {
    let after = after.map(|event| &event.cursor);
    conn.try_rows("SELECT * FROM legwork.events($1, $2)", &[&after, &size]).await
}

async fn feed(conn: &Conn, after: Option<&Event>) -> Vec<Event> {
    settle(conn).await;
    page(conn, after, 1000).await.unwrap()
}

fn kinds(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.kind.as_str()).collect()
}

/// One job with this many legs, 256 at most.
fn legs(count: usize) -> String {
    let values = Vec::from_iter(0..count);
    format!("jobs: {{a: {{runs-on: x, strategy: {{matrix: {{n: {values:?}}}}}}}}}")
}

/// Returns once another connection waits for a lock that this one holds.
async fn someone_waits(conn: &Conn) {
    let sql = "SELECT EXISTS (SELECT FROM pg_locks
               WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))";
    eventually("the rival waits", async || conn.value(sql, &[]).await).await;
}

async fn assert_sound(conn: &Conn) {
    let broken: Vec<serde_json::Value> = conn.rows("SELECT * FROM legwork.check()", &[]).await;
    assert!(broken.is_empty(), "{broken:#?}");
}
