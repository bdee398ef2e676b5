//! Renaming projects, and deleting runs and projects.

mod deleting;
mod feed;
mod races;
mod renaming;

use legwork_tests::shorthand::*;
use legwork_tests::{Claimed, Conn};

const ONE_JOB: &str = "jobs: {a: {runs-on: x}}";
const DEPLOY: &str = "concurrency: {group: live, queue: max}\njobs: {deploy: {runs-on: x}}";

async fn call(conn: &Conn, call: &str) {
    conn.run(&format!("SELECT legwork.{call}")).await;
}

/// `arguments` are those of `claim` after the labels.
async fn claim(conn: &Conn, arguments: &str) -> Vec<Claimed> {
    let sql = format!("SELECT * FROM legwork.claim('runner', '{{x, y}}', {arguments})");
    conn.rows(&sql, &[]).await
}

/// Each row as text, in order.
async fn table(conn: &Conn, query: &str) -> Vec<String> {
    conn.value(&format!("SELECT ARRAY(SELECT r::text FROM ({query}) r ORDER BY 1)"), &[]).await
}

/// The extension's tables that have a row for which `condition` holds. It calls the row `r`.
async fn tables_where(conn: &Conn, condition: &str) -> Vec<String> {
    let sql = "SELECT ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'legwork' AND query_to_xml(
        format('SELECT 1 FROM legwork.%I r WHERE %s', tablename, $1::text), true, true, '')::text <> '' ORDER BY 1)";
    conn.value(sql, &[&condition]).await
}
