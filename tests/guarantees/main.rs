//! The promises under races, faults, limits and roles.

mod bounds;
mod claim_bytes;
mod claim_many;
mod clock;
mod complete_many;
mod damage;
mod event_filters;
mod event_pages;
mod events;
mod histories;
mod identity;
mod install;
mod interface;
mod keys;
mod leases;
mod limits;
mod mistakes;
mod prune;
mod reports;
mod requests;
mod restore;
mod roles;
mod standby;
mod wakeups;

use legwork_tests::shorthand::*;
use legwork_tests::{Claimed, Conn, Refusal};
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

/// The next job, on a lease of a minute.
async fn lease(conn: &Conn) -> Claimed {
    let sql = "SELECT * FROM legwork.claim('runner', '{x}', lease => '1 minute')";
    conn.rows(sql, &[]).await.pop().expect("a job on offer")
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
