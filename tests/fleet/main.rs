//! Running one fleet for many projects: fair share, limits, and an operator's controls.

mod approval;
mod caps;
mod costs;
mod draining;
mod fair_share;
mod filters;
mod limits;
mod order;
mod paths;
mod queue_time;
mod restore;
mod retry;
mod views;
mod why;

use legwork_tests::shorthand::*;
use legwork_tests::{Claimed, Conn};

const ONE_JOB: &str = "jobs: {a: {runs-on: x}}";
const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
/// Each limits the jobs of `acme/web` that ask for the label `x`.
const LIMITS: [Limit; 3] =
    [Limit("limit_label('X'"), Limit("configure_owner('acme'"), Limit("configure('acme/web'")];

#[derive(Clone, Copy, Debug)]
struct Limit(&'static str);

impl Limit {
    fn sql(self, max_running: i32) -> String {
        format!("SELECT legwork.{}, {max_running})", self.0)
    }

    async fn set(self, conn: &Conn, max_running: i32) {
        conn.run(&self.sql(max_running)).await;
    }
}

/// Submits a run of this many jobs, 200 at most, that ask for `labels`.
async fn queue(conn: &Conn, project: &str, labels: &str, jobs: usize) -> i64 {
    let parallel = if jobs > 1 { format!(", parallel: {jobs}") } else { String::new() };
    submit_gitlab(conn, project, &format!("j: {{script: x, tags: [{labels}]{parallel}}}")).await
}

async fn submit_gitlab(conn: &Conn, project: &str, file: &str) -> i64 {
    conn.value("SELECT legwork.submit($1, $2, 'gitlab')", &[&project, &file]).await
}

/// `arguments` are those of `claim` after the runner's name.
async fn claim(conn: &Conn, arguments: &str) -> Vec<Claimed> {
    conn.rows(&format!("SELECT * FROM legwork.claim('runner', {arguments})"), &[]).await
}

async fn finish(conn: &Conn, jobs: &[Claimed]) {
    for job in jobs {
        assert!(conn.complete(&job.token, "success").await, "{job:?}");
    }
}

/// Each row of a query, written as Postgres writes a record.
async fn table(conn: &Conn, query: &str) -> Vec<String> {
    conn.value(&format!("SELECT ARRAY(SELECT found::text FROM ({query}) found)"), &[]).await
}

/// The SQLSTATE of a call that must fail.
async fn sqlstate(conn: &Conn, call: &str) -> String {
    conn.refusal(&format!("SELECT legwork.{call}"), &[]).await.sqlstate
}
