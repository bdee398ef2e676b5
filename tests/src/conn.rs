//! One connection, with a thin helper for each of the common SQL calls.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_postgres::types::{FromSqlOwned, ToSql};
use tokio_postgres::{Client, NoTls};

use crate::{Claimed, Job, Next};

/// The project that runs are submitted to, unless a test names one.
pub const PROJECT: &str = "acme/web";

pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// An error that the server raised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub sqlstate: String,
    pub message: String,
}

impl From<tokio_postgres::Error> for Refusal {
    fn from(error: tokio_postgres::Error) -> Self {
        let raised =
            error.as_db_error().unwrap_or_else(|| panic!("not an error of the server: {error:?}"));
        Self { sqlstate: raised.code().code().into(), message: raised.message().into() }
    }
}

pub struct Conn(Client);

impl std::ops::Deref for Conn {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

impl std::ops::DerefMut for Conn {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.0
    }
}

impl Conn {
    pub async fn open(url: &str) -> Self {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        Self(client)
    }

    /// Runs statements for their effect.
    pub async fn run(&self, sql: &str) {
        self.batch_execute(sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    }

    /// The first column of the only row.
    pub async fn value<T: FromSqlOwned>(&self, sql: &str, params: Params<'_>) -> T {
        self.query_one(sql, params).await.unwrap_or_else(|error| panic!("{sql}: {error:?}")).get(0)
    }

    /// Each row, read by the names of its columns into a struct or a `Value`.
    pub async fn rows<T: DeserializeOwned>(&self, sql: &str, params: Params<'_>) -> Vec<T> {
        self.try_rows(sql, params).await.unwrap_or_else(|refusal| panic!("{sql}: {refusal:?}"))
    }

    pub async fn try_rows<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<T>, Refusal> {
        let rows =
            self.query(&format!("SELECT to_json(found)::text FROM ({sql}) found"), params).await?;
        Ok(rows.iter().map(|row| serde_json::from_str(row.get(0)).unwrap()).collect())
    }

    /// The error of a statement that must fail.
    pub async fn refusal(&self, sql: &str, params: Params<'_>) -> Refusal {
        self.query(sql, params)
            .await
            .err()
            .unwrap_or_else(|| panic!("{sql}: expected an error"))
            .into()
    }

    /// Submits a GitHub workflow with no context.
    pub async fn submit(&self, workflow: &str) -> i64 {
        self.submit_with(workflow, "github", &json!({})).await
    }

    pub async fn submit_with(&self, workflow: &str, dialect: &str, context: &Value) -> i64 {
        self.try_submit(PROJECT, workflow, dialect, context).await.unwrap()
    }

    pub async fn try_submit(
        &self,
        project: &str,
        workflow: &str,
        dialect: &str,
        context: &Value,
    ) -> Result<i64, Refusal> {
        let sql = "SELECT legwork.submit($1, $2, $3, $4::text::json)";
        Ok(self
            .query_one(sql, &[&project, &workflow, &dialect, &context.to_string()])
            .await?
            .get(0))
    }

    pub async fn submit_steps(&self, spec: &Value, sealed: bool) -> i64 {
        self.value("SELECT legwork.submit_steps($1, $2, $3)", &[&PROJECT, spec, &sealed]).await
    }

    pub async fn claim(&self, runner: &str, labels: &[&str], max_jobs: i32) -> Vec<Claimed> {
        self.rows("SELECT * FROM legwork.claim($1, $2, $3)", &[&runner, &labels, &max_jobs]).await
    }

    /// Claims all that can be claimed, as a runner that has every label.
    pub async fn claim_all(&self) -> Vec<Claimed> {
        let sql = "SELECT * FROM legwork.claim('runner', ARRAY(SELECT DISTINCT unnest(labels) FROM legwork.jobs), 100)";
        let mut all = Vec::new();
        loop {
            let claimed: Vec<Claimed> = self.rows(sql, &[]).await;
            if claimed.is_empty() {
                return all;
            }
            all.extend(claimed);
        }
    }

    pub async fn claim_job(&self, job: i64, runner: &str, labels: &[&str]) -> Option<Claimed> {
        self.rows("SELECT * FROM legwork.claim_job($1, $2, $3)", &[&job, &runner, &labels])
            .await
            .pop()
    }

    pub async fn heartbeat(&self, token: &str) -> String {
        self.value("SELECT legwork.heartbeat($1)", &[&token]).await
    }

    pub async fn complete(&self, token: &str, result: &str) -> bool {
        self.complete_with(token, result, &json!({})).await
    }

    pub async fn complete_with(&self, token: &str, result: &str, outputs: &Value) -> bool {
        self.value("SELECT legwork.complete($1, $2, $3)", &[&token, &result, outputs]).await
    }

    pub async fn next_in_batch(&self, token: &str) -> Next {
        self.rows("SELECT * FROM legwork.next_in_batch($1)", &[&token]).await.pop().unwrap()
    }

    pub async fn cancel(&self, run: i64) {
        self.execute("SELECT legwork.cancel($1)", &[&run]).await.unwrap();
    }

    pub async fn sweep(&self) -> i32 {
        self.value("SELECT legwork.sweep()", &[]).await
    }

    /// Lets time pass, by moving every stored time that `sweep` and `prune` look at into the past.
    pub async fn age(&self, interval: &str) {
        let tables = [
            ("_accounts", &["last_full_at"][..]),
            ("_attempts", &["started_at", "lease_until", "deadline"]),
            ("_batches", &["idle_since", "expires_at"]),
            ("_jobs", &["queued_at", "started_at", "finished_at", "delayed_until"]),
            ("_ready", &["since"]),
            (
                "_runs",
                &[
                    "created_at",
                    "started_at",
                    "finished_at",
                    "review_at",
                    "oldest_offer",
                    "counted_end",
                ],
            ),
            ("_sightings", &["seen_at"]),
        ];
        let shift = |column: &&str| format!("{column} = {column} - interval '{interval}'");
        let update = |(table, columns): (&str, &[&str])| {
            let shifts: Vec<String> = columns.iter().map(shift).collect();
            format!("UPDATE legwork.{table} SET {};", shifts.join(", "))
        };
        let days = format!("extract(day FROM interval '{interval}')::int");
        let history = format!(
            "UPDATE legwork._durations SET used_on = used_on - {days}; UPDATE legwork._usage SET day = day - {days}"
        );
        self.run(&(tables.map(update).concat() + &history)).await;
    }

    /// Makes a running job's attempt look so many seconds older.
    pub async fn backdate(&self, job: i64, seconds: f64) {
        let sql = "UPDATE legwork._attempts SET started_at = started_at - $2 * interval '1 s' WHERE job = $1";
        assert_eq!(self.execute(sql, &[&job, &seconds]).await.unwrap(), 1);
    }

    /// In order of their ids.
    pub async fn jobs(&self, run: i64) -> Vec<Job> {
        self.rows("SELECT * FROM legwork.jobs WHERE run = $1 ORDER BY id", &[&run]).await
    }

    pub async fn job(&self, run: i64, name: &str) -> Job {
        let jobs = self.jobs(run).await;
        jobs.iter()
            .find(|job| job.name == name)
            .unwrap_or_else(|| panic!("no job {name:?} in {jobs:#?}"))
            .clone()
    }

    /// Each job's status, by its name.
    pub async fn statuses(&self, run: i64) -> BTreeMap<String, String> {
        self.jobs(run).await.into_iter().map(|job| (job.name, job.status)).collect()
    }

    pub async fn run_status(&self, run: i64) -> String {
        self.value("SELECT status::text FROM legwork.runs WHERE id = $1", &[&run]).await
    }

    /// Lets every job succeed until none can start. Returns them in the order they were handed out.
    pub async fn drain(&self) -> Vec<Claimed> {
        self.drain_with(|_| ("success", json!({}))).await
    }

    /// Like `drain`, with the result and the outputs that `finish` gives. It follows batches.
    pub async fn drain_with(
        &self,
        mut finish: impl FnMut(&Claimed) -> (&'static str, Value),
    ) -> Vec<Claimed> {
        let (mut finished, mut idle) = (Vec::new(), Vec::<String>::new());
        loop {
            let mut started = self.claim_all().await;
            for token in std::mem::take(&mut idle) {
                match self.next_in_batch(&token).await {
                    Next::Work(job) => started.push(*job),
                    Next::Wait => idle.push(token),
                    // A batch that closes may make room for another.
                    Next::Done => started.extend(self.claim_all().await),
                }
            }
            if started.is_empty() {
                return finished;
            }
            for job in started {
                let (result, outputs) = finish(&job);
                assert!(
                    self.complete_with(&job.token, result, &outputs).await,
                    "{} lost its token",
                    job.name
                );
                idle.extend(job.batch.map(|_| job.token.clone()));
                finished.push(job);
            }
        }
    }
}
