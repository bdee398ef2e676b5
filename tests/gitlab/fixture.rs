//! A database in which pipelines are planned, and their jobs moved by name.

use std::collections::BTreeMap;
use std::fmt::Debug;

use legwork_tests::{Claimed, Conn, Db, PROJECT, Refusal, eventually};
use serde::Deserialize;
use serde_json::{Value, json};

/// A row of `legwork.plan`.
#[derive(Debug, Deserialize)]
pub struct Planned {
    pub name: String,
    pub variables: BTreeMap<String, String>,
    pub labels: Vec<String>,
    pub needs: Vec<String>,
    pub dependencies: Vec<String>,
}

pub struct Ci {
    pub db: Db,
    conn: Conn,
}

impl std::ops::Deref for Ci {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        &self.conn
    }
}

impl Ci {
    pub async fn new() -> Self {
        let db = Db::new().await;
        Self { conn: db.connect().await, db }
    }

    pub async fn try_plan(&self, file: &str, context: &Value) -> Result<Vec<Planned>, Refusal> {
        let sql = "SELECT * FROM legwork.plan($1, 'gitlab', $2::text::json)";
        self.try_rows(sql, &[&file, &context.to_string()]).await
    }

    pub async fn plan(&self, file: &str, context: &Value) -> Vec<Planned> {
        let planned = self.try_plan(file, context).await;
        planned.unwrap_or_else(|refusal| panic!("{file}\n{}", refusal.message))
    }

    /// The planned names, joined by `|`.
    pub async fn names(&self, file: &str, context: &Value) -> String {
        let jobs = self.plan(file, context).await;
        jobs.into_iter().map(|job| job.name).collect::<Vec<_>>().join("|")
    }

    /// Both `plan` and `submit` must refuse the file, with these words in any letter case.
    pub async fn assert_refused(&self, file: &str, context: &Value, words: &str) {
        let refusal = self.try_plan(file, context).await.expect_err(file);
        let has_words = refusal.message.to_lowercase().contains(&words.to_lowercase());
        assert!(refusal.sqlstate == "22023" && has_words, "{file}\n{words:?}: {refusal:?}");
        assert_eq!(self.try_submit(PROJECT, file, "gitlab", context).await, Err(refusal));
    }

    pub async fn start(&self, file: &str) -> i64 {
        self.submit_with(file, "gitlab", &json!({})).await
    }

    pub async fn take(&self, run: i64, name: &str) -> Claimed {
        let job = self.job(run, name).await;
        let labels: Vec<&str> = job.labels.iter().map(String::as_str).collect();
        let claimed = self.claim_job(job.id, "runner", &labels).await;
        claimed.unwrap_or_else(|| panic!("{name} is {} and cannot be claimed", job.status))
    }

    /// Claims a job and completes it.
    pub async fn end(&self, run: i64, name: &str, result: &str) -> Claimed {
        let claimed = self.take(run, name).await;
        assert!(self.complete(&claimed.token, result).await);
        claimed
    }

    pub async fn exit(&self, run: i64, name: &str, code: i32) {
        let token = self.take(run, name).await.token;
        let sql = "SELECT legwork.complete($1, 'failure', exit_code => $2)";
        assert!(self.value::<bool>(sql, &[&token, &code]).await);
    }

    /// Calls `play`, `cancel_job` or `rerun_job`.
    pub async fn steer(&self, function: &str, run: i64, name: &str) {
        let job = self.job(run, name).await.id;
        self.run(&format!("SELECT legwork.{function}({job})")).await;
    }

    /// `variables` is JSON text.
    pub async fn play_with(&self, run: i64, name: &str, variables: &str) -> Result<(), Refusal> {
        let job = self.job(run, name).await.id;
        let sql = "SELECT legwork.play($1, $2::text::json)";
        self.execute(sql, &[&job, &variables]).await.map(drop).map_err(Refusal::from)
    }

    pub async fn rerun(&self, run: i64, only_failed: bool) {
        self.run(&format!("SELECT legwork.rerun({run}, {only_failed})")).await;
    }

    pub async fn sweep_after(&self, interval: &str) -> i32 {
        self.age(interval).await;
        self.sweep().await
    }

    /// The run's status and then its jobs', as in `running: success queued`.
    pub async fn state(&self, run: i64) -> String {
        let jobs: Vec<String> = self.jobs(run).await.into_iter().map(|job| job.status).collect();
        format!("{}: {}", self.run_status(run).await, jobs.join(" "))
    }

    /// Returns once another connection waits for a lock that this one holds.
    pub async fn until_waited_for(&self) {
        let sql = "SELECT EXISTS (SELECT FROM pg_locks
                   WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))";
        eventually("a rival waits", async || self.value(sql, &[]).await).await;
    }

    pub async fn assert_sound(&self) {
        assert_none(&self.rows::<Value>("SELECT * FROM legwork.check()", &[]).await);
    }
}

#[track_caller]
pub fn assert_none(found: &[impl Debug]) {
    assert!(found.is_empty(), "{found:#?}");
}

pub fn none() -> Value {
    json!({})
}
