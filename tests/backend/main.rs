//! What a backend needs for its pages and for choosing runners.

mod nulls;
mod outline;
mod plan_details;
mod release;
mod submission;
mod waits;

use legwork_tests::Conn;
use legwork_tests::shorthand::*;
use serde_json::json;

async fn submit_gitlab(conn: &Conn, file: &str) -> i64 {
    conn.submit_with(file, "gitlab", &json!({})).await
}

/// These columns of a run's jobs, as Postgres writes a record, in the order of the jobs.
async fn columns(conn: &Conn, run: i64, columns: &str) -> Vec<String> {
    let rows = format!("SELECT ROW({columns})::text FROM legwork.jobs WHERE run = $1 ORDER BY id");
    conn.value(&format!("SELECT ARRAY({rows})"), &[&run]).await
}

/// What each job of the run waits for, or `-`, with spaces between.
async fn waits(conn: &Conn, run: i64) -> String {
    let sql = "SELECT string_agg(coalesce(waits_for, '-'), ' ' ORDER BY id) FROM legwork.jobs WHERE run = $1";
    conn.value(sql, &[&run]).await
}

/// A matrix on the label `x`. `strategy` and `job` are more keys, each with a comma after it.
fn matrix(legs: usize, strategy: &str, job: &str) -> String {
    let values = Vec::from_iter(1..=legs);
    format!("jobs: {{a: {{{job} runs-on: x, strategy: {{{strategy} matrix: {{n: {values:?}}}}}}}}}")
}
