//! Small steps that the tests of several topics take.

use crate::{Conn, Db, eventually};

pub async fn fresh() -> (Db, Conn) {
    let db = Db::new().await;
    let conn = db.connect().await;
    (db, conn)
}

pub async fn submit_to(conn: &Conn, project: &str, workflow: &str) -> i64 {
    conn.value("SELECT legwork.submit($1, $2)", &[&project, &workflow]).await
}

/// One job with this many legs, 256 at most.
pub fn legs(count: usize) -> String {
    let values = Vec::from_iter(0..count);
    format!("jobs: {{a: {{runs-on: x, strategy: {{matrix: {{n: {values:?}}}}}}}}}")
}

/// Waits until the feed can show all that is committed, which other tests' transactions delay.
pub async fn settle(conn: &Conn) {
    let now: String = conn.value("SELECT pg_current_xact_id()::text", &[]).await;
    let sql = "SELECT pg_snapshot_xmin(pg_current_snapshot()) > $1::text::xid8";
    eventually("older transactions end", async || conn.value(sql, &[&now]).await).await;
}

/// Returns once another connection waits for a lock that this one holds.
pub async fn someone_waits(conn: &Conn) {
    let sql = "SELECT EXISTS (SELECT FROM pg_locks
               WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))";
    eventually("the rival waits", async || conn.value(sql, &[]).await).await;
}

pub async fn assert_sound(conn: &Conn) {
    let broken: Vec<serde_json::Value> = conn.rows("SELECT * FROM legwork.check()", &[]).await;
    assert!(broken.is_empty(), "{broken:#?}");
}
