//! Every way to start a job, for the tests that must hold on each.

use legwork_tests::{Conn, Db, PROJECT, Refusal};
use serde_json::json;

use crate::{finish, legs};

const MIXED: &str = "jobs: {a: {runs-on: [x, '${{ matrix.os }}'], strategy: {max-parallel: 2, matrix: {os: [a, b, c]}}}}";
const POOLED: &str = "jobs: {a: {runs-on: x, strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}}}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Claim,
    ClaimMixed,
    ClaimMany,
    /// These two name a leg that `max-parallel` throttles.
    ClaimJob,
    ClaimJobMixed,
    NextPacked,
    NextPiece,
}

/// A runner called `runner` that starts jobs of `acme/web` with the label `x` in one way.
pub struct Path {
    pub db: Db,
    pub conn: Conn,
    pub way: Way,
    pub key: Option<String>,
}

impl std::fmt::Display for Path {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:?}, {} a key", self.way, if self.key.is_some() { "with" } else { "without" })
    }
}

/// Runs `test` for each path at once, each in a database of its own.
pub async fn on_every_path(test: impl AsyncFn(Path) + Copy + 'static) {
    use Way::*;
    let plain = [Claim, ClaimMixed, ClaimMany, ClaimJob, ClaimJobMixed, NextPacked, NextPiece];
    let keyed = [Claim, ClaimMany, ClaimJob, NextPacked, NextPiece];
    let (local, mut tasks) = (tokio::task::LocalSet::new(), tokio::task::JoinSet::new());
    for (way, has_key) in plain.map(|it| (it, false)).into_iter().chain(keyed.map(|it| (it, true)))
    {
        let run = async move {
            let db = Db::new().await;
            let conn = db.connect().await;
            let add = "SELECT CASE WHEN $1 THEN legwork.add_runner('runner', '{x, a, b, c}') END";
            let key = conn.value(add, &[&has_key]).await;
            test(Path { db, conn, way, key }).await;
        };
        tasks.spawn_local_on(run, &local);
    }
    local.run_until(tasks.join_all()).await;
}

impl Path {
    /// Submits a run, and returns a call that starts one of its jobs. No job is left running.
    pub async fn prepare(&self) -> String {
        let (conn, labels) = (&self.conn, "'{x, a, b, c}'");
        let run = match self.way {
            Way::Claim | Way::ClaimMany => conn.submit(&legs(1)).await,
            Way::ClaimJob => conn.submit(POOLED).await,
            Way::ClaimMixed | Way::ClaimJobMixed => conn.submit(MIXED).await,
            Way::NextPacked => {
                conn.submit_with(&legs(2), "github", &json!({"pack": {"a": 2}})).await
            }
            Way::NextPiece => conn.submit_steps(&two_pieces(), true).await,
        };
        let jobs = conn.jobs(run).await;
        let last = jobs.last().unwrap().id;
        match (self.way, &self.key) {
            (Way::Claim | Way::ClaimMixed, None) => format!("claim('runner', {labels})"),
            (Way::Claim | Way::ClaimMixed, Some(key)) => {
                format!("keyed_claim('{key}', 1, NULL, NULL)")
            }
            (Way::ClaimMany, None) => format!("claim_many('{{runner}}', {labels})"),
            (Way::ClaimMany, Some(key)) => format!("keyed_claim_many('{{{key}}}')"),
            (Way::ClaimJob | Way::ClaimJobMixed, None) => {
                format!("claim_job({last}, 'runner', {labels})")
            }
            (Way::ClaimJob | Way::ClaimJobMixed, Some(key)) => {
                format!("keyed_claim_job('{key}', {last}, NULL, NULL)")
            }
            (Way::NextPacked | Way::NextPiece, key) => {
                let first = conn.claim_job(jobs[0].id, "runner", &["x"]).await.unwrap();
                finish(conn, std::slice::from_ref(&first)).await;
                match key {
                    None => format!("next_in_batch('{}')", first.token),
                    Some(key) => format!("keyed_next('{key}', '{}')", first.token),
                }
            }
        }
    }

    /// Makes the call, expects a job of it, and ends that job and every run.
    pub async fn assert_starts(&self, call: &str) {
        let token = try_start(&self.conn, call).await.unwrap_or_else(|| panic!("{self}: no job"));
        assert!(self.conn.complete(&token, "success").await);
        self.cancel_all().await;
    }

    pub async fn cancel_all(&self) {
        let sql = "SELECT legwork.cancel(id) FROM legwork.runs WHERE project = $1 AND finished_at IS NULL";
        self.conn.execute(sql, &[&PROJECT]).await.unwrap();
    }
}

/// Two steps that go into one batch.
pub fn two_pieces() -> serde_json::Value {
    let step = json!({"kind": "indexer", "ref": "main", "runs_on": ["x"]});
    let workspaces = json!([{"dir": "d", "name": "w", "runs_on": ["x"]}]);
    let plan = json!({"kind": "plan", "ref": "main", "runs_on": ["x"], "workspaces": workspaces});
    json!({"batch_runs": {"merge_steps": "all"}, "steps": [step, plan]})
}

/// The token of the job that the call started. A stale snapshot or a key's refusal gives none.
pub async fn try_start(conn: &Conn, call: &str) -> Option<String> {
    match conn.query_opt(&format!("SELECT token FROM legwork.{call}"), &[]).await {
        Ok(row) => row.and_then(|row| row.get(0)),
        Err(error) => {
            let Refusal { sqlstate, message } = error.into();
            assert!(sqlstate == "40001" || message.contains("cannot be claimed"), "{message}");
            None
        }
    }
}
