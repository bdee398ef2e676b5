//! What legwork keeps of past attempts, and what it does with that.

mod answers;
mod counting;
mod order;
mod pruning;

use legwork_tests::shorthand::*;
use legwork_tests::{Claimed, Conn};
use serde_json::{Value, json};

const ONE_JOB: &str = "jobs: {a: {runs-on: x}}";

async fn call(conn: &Conn, call: &str) {
    conn.run(&format!("SELECT legwork.{call}")).await;
}

/// Each row as text, in order.
async fn table(conn: &Conn, query: &str) -> Vec<String> {
    conn.value(&format!("SELECT ARRAY(SELECT r::text FROM ({query}) r ORDER BY 1)"), &[]).await
}

/// Minutes, so that the test's own pace is rounded away.
async fn usage(conn: &Conn) -> Vec<String> {
    table(conn, "SELECT project, labels, attempts, round(seconds / 60) FROM legwork.usage").await
}

async fn durations(conn: &Conn) -> Vec<String> {
    let sql =
        "SELECT name, round(extract(epoch FROM typical) / 60), samples FROM legwork.durations";
    table(conn, sql).await
}

/// Ends an attempt as if it had taken so long.
async fn end_after(conn: &Conn, job: &Claimed, minutes: i32, result: &str, outputs: &Value) {
    conn.backdate(job.job, f64::from(60 * minutes)).await;
    assert!(conn.complete_with(&job.token, result, outputs).await);
}

/// Lets all jobs succeed, one at a time. Those that `minutes` names take so long, and every job
/// reports the list `[1, 2, 3]`. Returns their names in the order that they started.
async fn work(conn: &Conn, minutes: &[(&str, i32)]) -> Vec<String> {
    let mut names = Vec::new();
    while let Some(job) = conn.claim("runner", &["x", "y"], 1).await.pop() {
        let own = minutes.iter().find(|(name, _)| *name == job.name).map_or(0, |found| found.1);
        end_after(conn, &job, own, "success", &json!({"list": "[1, 2, 3]"})).await;
        names.push(job.name);
    }
    names
}
