//! Steps, pieces and batches, planned and live, and packed matrix legs.

mod approval;
mod bounds;
mod cases;
mod failures;
mod locks;
mod packing;
mod property;
mod protocol;
mod races;
mod results;
mod scale;
mod specs;

use std::collections::BTreeMap;

use legwork_tests::{Claimed, Conn, Db, Next};
use serde::Deserialize;
use serde_json::{Value, json};

async fn connect() -> Conn {
    Db::new().await.connect().await
}

fn setup(kind: &str) -> Value {
    json!({"kind": kind, "ref": "main"})
}

/// A step with one workspace in each of `dirs`.
fn layer(kind: &str, dirs: impl IntoIterator<Item: ToString>) -> Value {
    let workspace = |dir: String| json!({"dir": dir, "name": "w"});
    let workspaces: Vec<Value> = dirs.into_iter().map(|dir| workspace(dir.to_string())).collect();
    json!({"kind": kind, "ref": "main", "workspaces": workspaces})
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// A `layer` with these keys set to true.
fn guarded(kind: &str, keys: &[&str], dirs: &[&str]) -> Value {
    keys.iter().fold(layer(kind, dirs), |step, key| with(step, key, true))
}

/// Outputs that report these results, by directory.
fn report(results: &[(&str, &str)]) -> Value {
    let item = |&(dir, result): &(&str, &str)| json!({"dir": dir, "name": "w", "result": result, "outputs": {"of": dir}});
    json!({"workspaces": Vec::from_iter(results.iter().map(item))})
}

fn dirs(piece: &Claimed) -> Vec<&str> {
    let workspaces = piece.payload["definition"]["workspaces"].as_array().unwrap();
    workspaces.iter().map(|workspace| text(&workspace["dir"])).collect()
}

fn merging(merge_steps: &str) -> Value {
    json!({"merge_steps": merge_steps})
}

fn capped(merge_steps: &str, cap: usize) -> Value {
    json!({"merge_steps": merge_steps, "enabled": true, "max_workspaces_per_batch": cap})
}

fn spec(batch_runs: Value, steps: impl IntoIterator<Item = Value>) -> Value {
    json!({"batch_runs": batch_runs, "steps": Vec::from_iter(steps)})
}

/// Two plans that cannot share a piece, then the two applies that join their batches.
fn two_tracks() -> Value {
    let workspaces = json!([{"dir": "a", "name": "blue"}, {"dir": "a", "name": "green"}]);
    let step = |kind| with(setup(kind), "workspaces", workspaces.clone());
    spec(merging("all"), [step("plan"), step("apply")])
}

/// A row of `plan_batches`.
#[derive(Debug, Deserialize)]
struct Planned {
    batch: i64,
    step: usize,
    kind: String,
    workspaces: Value,
    reason: String,
}

/// Batches in order, each a list of its pieces, as the case file writes them.
fn layout<'a>(pieces: impl IntoIterator<Item = (i64, Value, &'a Value)>) -> Value {
    let mut batches: BTreeMap<i64, Vec<Value>> = BTreeMap::new();
    for (batch, step, workspaces) in pieces {
        let piece = json!({"step": step, "workspaces": workspace_names(workspaces)});
        batches.entry(batch).or_default().push(piece);
    }
    batches.into_values().collect()
}

fn workspace_names(workspaces: &Value) -> Vec<String> {
    let name = |w: &Value| format!("{}:{}", text(&w["dir"]), text(&w["name"]));
    workspaces.as_array().unwrap().iter().map(name).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn planned_layout(pieces: &[Planned]) -> Value {
    layout(pieces.iter().map(|piece| (piece.batch, piece.step.into(), &piece.workspaces)))
}

fn live_layout(pieces: &[Claimed]) -> Value {
    layout(pieces.iter().map(|piece| {
        let work = &piece.payload["definition"];
        (piece.batch.unwrap(), work["step"].clone(), &work["workspaces"])
    }))
}

fn names(jobs: &[Claimed]) -> Vec<&str> {
    jobs.iter().map(|job| job.name.as_str()).collect()
}

#[track_caller]
fn work(answer: Next) -> Claimed {
    match answer {
        Next::Work(job) => *job,
        other => panic!("expected work, found {other:?}"),
    }
}

trait Batching {
    async fn plan_batches(&self, spec: &Value) -> Vec<Planned>;
    /// Claims all that can be claimed, which must be `N` jobs.
    async fn claim_exactly<const N: usize>(&self) -> [Claimed; N];
    /// Claims one job with a lease of ten seconds.
    async fn lease(&self, runner: &str) -> Claimed;
    /// Completes a job with success, and asks for the next.
    async fn finish(&self, job: &Claimed) -> Next;
    async fn add_step(&self, run: i64, step: &Value);
    async fn seal(&self, run: i64);
    /// Lets time pass and sweeps.
    async fn pass(&self, interval: &str) -> i32;
    /// Each batch as `[status, runner, jobs, workspaces]`.
    async fn batches(&self, run: i64) -> Value;
    /// In order of step and piece.
    async fn job_statuses(&self, run: i64) -> Vec<String>;
    /// What each job that waits is waiting for.
    async fn waits(&self, run: i64) -> Vec<String>;
    async fn why(&self, job: i64) -> String;
    /// Calls a function on a run or a job.
    async fn steer(&self, call: &str, id: i64);
    async fn assert_sound(&self);
    async fn assert_ended(&self, run: i64, status: &str);
}

impl Batching for Conn {
    async fn plan_batches(&self, spec: &Value) -> Vec<Planned> {
        self.rows("SELECT * FROM legwork.plan_batches($1)", &[spec]).await
    }

    async fn claim_exactly<const N: usize>(&self) -> [Claimed; N] {
        self.assert_sound().await;
        let claimed = self.claim_all().await.try_into();
        claimed.unwrap_or_else(|jobs: Vec<_>| panic!("expected {N} jobs: {:?}", names(&jobs)))
    }

    async fn lease(&self, runner: &str) -> Claimed {
        let sql = "SELECT * FROM legwork.claim($1, lease => '10 s')";
        self.rows(sql, &[&runner]).await.pop().unwrap()
    }

    async fn finish(&self, job: &Claimed) -> Next {
        assert!(self.complete(&job.token, "success").await, "{} lost its token", job.name);
        self.next_in_batch(&job.token).await
    }

    async fn add_step(&self, run: i64, step: &Value) {
        self.execute("SELECT legwork.add_step($1, $2)", &[&run, step]).await.unwrap();
    }

    async fn seal(&self, run: i64) {
        self.execute("SELECT legwork.seal_run($1)", &[&run]).await.unwrap();
    }

    async fn pass(&self, interval: &str) -> i32 {
        self.age(interval).await;
        self.sweep().await
    }

    async fn batches(&self, run: i64) -> Value {
        let sql =
            "SELECT jsonb_agg(jsonb_build_array(status, runner, jobs, workspaces) ORDER BY id)
                   FROM legwork.batches WHERE run = $1";
        self.value(sql, &[&run]).await
    }

    async fn job_statuses(&self, run: i64) -> Vec<String> {
        self.statuses(run).await.into_values().collect()
    }

    async fn waits(&self, run: i64) -> Vec<String> {
        let sql = "SELECT ARRAY(SELECT waits_for FROM legwork.jobs WHERE run = $1 AND waits_for IS NOT NULL ORDER BY name)";
        self.value(sql, &[&run]).await
    }

    async fn why(&self, job: i64) -> String {
        self.value("SELECT legwork.why($1)", &[&job]).await
    }

    async fn steer(&self, call: &str, id: i64) {
        self.execute(&format!("SELECT legwork.{call}"), &[&id]).await.unwrap();
    }

    async fn assert_sound(&self) {
        assert_eq!(
            self.rows::<Value>("SELECT * FROM legwork.check()", &[]).await,
            [(); 0].map(Value::from)
        );
    }

    async fn assert_ended(&self, run: i64, status: &str) {
        assert_eq!(self.run_status(run).await, status);
        self.assert_sound().await;
    }
}
