//! A database with one runner, whose jobs a test starts and ends by name.

use std::cell::RefCell;

use legwork_tests::{Claimed, Conn, Db, PROJECT, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};

pub struct Forge {
    pub db: Db,
    conn: Conn,
    running: RefCell<Vec<Claimed>>,
}

/// A row of `legwork.plan`.
#[derive(Debug, Deserialize)]
pub struct Planned {
    pub key: String,
    pub name: String,
    pub matrix: Value,
    pub labels: Vec<String>,
    pub needs: Vec<String>,
    pub deferred: bool,
    pub error: Option<String>,
}

impl std::ops::Deref for Forge {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        &self.conn
    }
}

impl Forge {
    pub async fn new() -> Self {
        let db = Db::new().await;
        Self { conn: db.connect().await, db, running: RefCell::default() }
    }

    pub async fn try_plan(&self, workflow: &str, context: &Value) -> Result<Vec<Planned>, Refusal> {
        let sql = "SELECT * FROM legwork.plan($1, 'github', $2::text::json)";
        self.try_rows(sql, &[&workflow, &context.to_string()]).await
    }

    pub async fn plan(&self, workflow: &str, context: &Value) -> Vec<Planned> {
        self.try_plan(workflow, context).await.unwrap()
    }

    pub async fn try_triggered(
        &self,
        workflow: &str,
        context: &Value,
    ) -> Result<(bool, String), Refusal> {
        let sql = "SELECT * FROM legwork.triggered($1, $2::text::json)";
        let rows: Vec<Value> = self.try_rows(sql, &[&workflow, &context.to_string()]).await?;
        let [row] = rows.as_slice() else { panic!("expected one row, found {rows:?}") };
        Ok((row["matches"].as_bool().unwrap(), row["reason"].as_str().unwrap().to_owned()))
    }

    /// Each `next_at` of `schedules`, in UTC.
    pub async fn next_times(&self, workflow: &str, after: &str) -> Vec<Option<String>> {
        let sql = r#"SELECT ARRAY(SELECT to_char(next_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
                     FROM legwork.schedules($1, $2::text::timestamptz))"#;
        self.value(sql, &[&workflow, &after]).await
    }

    pub async fn submit_in(&self, workflow: &str, context: &Value) -> i64 {
        self.submit_with(workflow, "github", context).await
    }

    /// The message with which `submit` refuses a workflow.
    pub async fn refused(&self, sqlstate: &str, workflow: &str, context: &Value) -> String {
        let submitted = self.try_submit(PROJECT, workflow, "github", context).await;
        let refusal = submitted.err().unwrap_or_else(|| panic!("accepted: {workflow:.300}"));
        assert_eq!(refusal.sqlstate, sqlstate, "{}", refusal.message);
        refusal.message
    }

    /// Claims all that can be claimed, and gives their names in the order of their ids.
    pub async fn start(&self) -> String {
        let mut claimed = self.claim_all().await;
        claimed.sort_by_key(|job| job.job);
        let names: Vec<String> = claimed.iter().map(|job| job.name.clone()).collect();
        self.running.borrow_mut().extend(claimed);
        names.join(" | ")
    }

    /// The last claim of this job.
    pub fn claimed(&self, run: i64, name: &str) -> Claimed {
        let running = self.running.borrow();
        let found = running.iter().rfind(|job| job.run == run && job.name == name);
        found.unwrap_or_else(|| panic!("{name} of run {run} was never claimed")).clone()
    }

    pub async fn told(&self, run: i64, name: &str) -> String {
        self.heartbeat(&self.claimed(run, name).token).await
    }

    pub async fn end(&self, run: i64, name: &str, result: &str) {
        self.end_with(run, name, result, json!({})).await;
    }

    pub async fn end_with(&self, run: i64, name: &str, result: &str, outputs: Value) {
        let token = self.claimed(run, name).token;
        assert!(self.complete_with(&token, result, &outputs).await, "{name} lost its token");
    }

    /// Runs all that can run. The jobs named fail, and the others succeed.
    pub async fn drain_failing(&self, names: &[&str]) -> Vec<Claimed> {
        let result = |name: &str| {
            if names.contains(&name) { "failure" } else { "success" }
        };
        self.drain_with(|job| (result(&job.name), json!({}))).await
    }

    /// Calls `play`, `cancel_job` or `rerun_job`.
    pub async fn on_job(&self, function: &str, run: i64, name: &str) {
        let id = self.job(run, name).await.id;
        self.run(&format!("SELECT legwork.{function}({id})")).await;
    }

    pub async fn rerun(&self, run: i64, only_failed: bool) {
        self.run(&format!("SELECT legwork.rerun({run}, {only_failed})")).await;
    }

    pub async fn pass_time(&self, interval: &str) {
        self.age(interval).await;
        self.sweep().await;
    }

    pub async fn error(&self, run: i64, name: &str) -> String {
        self.job(run, name).await.error.unwrap_or_default()
    }

    pub async fn run_error(&self, run: i64) -> String {
        self.value("SELECT coalesce(error, '') FROM legwork.runs WHERE id = $1", &[&run]).await
    }

    /// `RUN'S STATUS: NAME STATUS | …` in the order of the names, once no invariant is broken.
    pub async fn board(&self, run: i64) -> String {
        self.assert_sound().await;
        let mut jobs = self.jobs(run).await;
        jobs.sort_by(|a, b| a.name.cmp(&b.name));
        let jobs: Vec<_> = jobs.iter().map(|job| format!("{} {}", job.name, job.status)).collect();
        format!("{}: {}", self.run_status(run).await, jobs.join(" | "))
    }

    pub async fn assert_sound(&self) {
        let broken: Vec<Value> = self.rows("SELECT * FROM legwork.check()", &[]).await;
        assert!(broken.is_empty(), "{broken:#?}");
    }
}
