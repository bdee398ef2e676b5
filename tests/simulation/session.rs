//! A connection that calls legwork as a careful backend does: it repeats a call that fails with
//! 40001 or loses its connection. A deadlock, like any error that the caller does not expect, fails
//! the test.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use fastrand::Rng;
use legwork_tests::{Conn, Params, Refusal};
use serde_json::Value;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Error, NoTls, Row, Statement};

use crate::limit::{self, Limit};
use crate::pick;
use crate::workflows::{self, Workflow};

pub const ALL_LABELS: &[&str] = &["a", "b"];

pub struct Session {
    pub conn: Conn,
    statements: HashMap<String, Statement>,
    url: String,
    isolation: String,
    /// Whether the test kills the server, so that a lost connection is no failure.
    pub expects_crashes: bool,
    /// It first tries the calls that the service gathers into, which wait for no lock.
    pub gathers: bool,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    /// By function. A call counts once, however often it is repeated.
    pub calls: BTreeMap<String, u64>,
    pub conflicts: u64,
    pub broken_calls: u64,
}

impl Tally {
    pub fn total(&self) -> u64 {
        self.calls.values().sum()
    }

    pub fn add(&mut self, other: Self) {
        for (function, calls) in other.calls {
            *self.calls.entry(function).or_default() += calls;
        }
        self.conflicts += other.conflicts;
        self.broken_calls += other.broken_calls;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub job: i64,
    pub token: String,
    pub attempt: i32,
    pub run: i64,
    pub name: String,
    pub batch: Option<i64>,
    pub labels: Vec<String>,
    /// The workspaces that it locks.
    pub locked: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub labels: &'static [&'static str],
    pub max_jobs: i32,
    /// Makes it a `claim_many`, in which the runner stands `max_jobs` times.
    pub is_gathered: bool,
    /// Makes it a `claim_job`.
    pub job: Option<i64>,
    pub project: Option<String>,
    pub owner: Option<String>,
    pub dialect: Option<&'static str>,
    pub requires: Option<&'static str>,
    pub request: Option<String>,
    pub lease: Option<&'static str>,
}

impl Claim {
    pub const ANY: Self = Self {
        labels: ALL_LABELS,
        max_jobs: 1,
        is_gathered: false,
        job: None,
        project: None,
        owner: None,
        dialect: None,
        requires: None,
        request: None,
        lease: None,
    };

    /// Down one of the paths: the next job, many jobs, many runners, or one of `queued` by its id.
    pub fn random(rng: &mut Rng, projects: &[String], queued: &[i64]) -> Self {
        let labels = [&["a"], &["b"], ALL_LABELS, ALL_LABELS][rng.usize(..4)];
        let request = rng.bool().then(|| format!("{:x}", rng.u64(..)));
        let claim = Self { labels, request, ..Self::ANY };
        let project = pick(rng, projects);
        match rng.u8(..14) {
            0..3 => claim,
            3 => Self { is_gathered: true, ..claim },
            4 => Self { max_jobs: 2, is_gathered: true, project, ..claim },
            5 => {
                Self { max_jobs: 2, owner: project.map(|it| limit::owner(&it).to_owned()), ..claim }
            }
            6 => Self { dialect: pick(rng, &["github", "gitlab", "steps"]), ..claim },
            7 => Self { requires: pick(rng, ALL_LABELS), ..claim },
            path @ (8 | 9) => Self { max_jobs: rng.i32(2..5), is_gathered: path == 9, ..claim },
            _ => Self { job: pick(rng, queued), ..claim },
        }
    }

    /// Whether it may get this job of the workflow.
    pub fn allows(&self, workflow: &Workflow, job: i64, labels: &[String]) -> bool {
        let labels = Vec::from_iter(labels.iter().map(|label| label.to_lowercase()));
        self.job.is_none_or(|id| id == job)
            && self.project.as_ref().is_none_or(|project| *project == workflow.project)
            && self.owner.as_ref().is_none_or(|owner| owner == limit::owner(&workflow.project))
            && self.dialect.is_none_or(|dialect| dialect == workflow.dialect)
            && self.requires.is_none_or(|required| labels.iter().any(|label| label == required))
            && labels.iter().all(|label| self.labels.contains(&label.as_str()))
    }
}

pub fn random_result(rng: &mut Rng) -> &'static str {
    match rng.u8(..20) {
        0 => "cancelled",
        1 | 2 => "failure",
        _ => "success",
    }
}

/// A backend that outlives its postmaster by a moment says so before it goes.
fn is_broken(error: &Error) -> bool {
    error.code().is_none_or(|code| *code == SqlState::ADMIN_SHUTDOWN)
}

fn is_pruned(Refusal { sqlstate, message }: &Refusal) -> bool {
    sqlstate == "P0002" && ["no run ", "no job "].iter().any(|words| message.contains(words))
}

impl Session {
    pub async fn open(url: &str, isolation: &str) -> Self {
        let conn = Conn::open(url).await;
        conn.run(&format!("SET default_transaction_isolation = '{isolation}'")).await;
        Self {
            conn,
            statements: HashMap::new(),
            url: url.to_owned(),
            isolation: isolation.to_owned(),
            expects_crashes: false,
            gathers: false,
            tally: Tally::default(),
        }
    }

    async fn reconnect(&mut self) {
        let setting = format!("SET default_transaction_isolation = '{}'", self.isolation);
        let started = Instant::now();
        loop {
            if let Ok((client, connection)) = tokio_postgres::connect(&self.url, NoTls).await {
                tokio::spawn(connection);
                if client.batch_execute(&setting).await.is_ok() {
                    *self.conn = client;
                    return self.statements.clear();
                }
            }
            assert!(started.elapsed() < Duration::from_secs(120), "the server never came back");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn query(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, Error> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql.to_owned(), self.conn.prepare(sql).await?);
        }
        self.conn.query(&self.statements[sql], params).await
    }

    async fn try_call(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, Refusal> {
        let function = sql.split("legwork.").nth(1).and_then(|rest| rest.split('(').next());
        *self.tally.calls.entry(function.unwrap_or(sql).to_owned()).or_default() += 1;
        self.persist(sql, params).await
    }

    async fn persist(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, Refusal> {
        loop {
            match self.query(sql, params).await {
                Err(error) if error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) => {
                    self.tally.conflicts += 1;
                }
                Err(error) if self.expects_crashes && is_broken(&error) => {
                    self.tally.broken_calls += 1;
                    self.reconnect().await;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    pub async fn call(&mut self, sql: &str, params: Params<'_>) -> Vec<Row> {
        let outcome = self.try_call(sql, params).await;
        outcome.unwrap_or_else(|refusal| panic!("{sql} with {params:?}: {refusal:?}"))
    }

    /// Calls a function on a run or a job. False if its state forbids that, or it is gone.
    pub async fn steer(&mut self, call: &str, id: i64) -> bool {
        match self.try_call(&format!("SELECT legwork.{call}"), &[&id]).await {
            Ok(_) => true,
            Err(refusal) if refusal.sqlstate == "55000" || is_pruned(&refusal) => false,
            Err(refusal) => panic!("{call} on {id}: {refusal:?}"),
        }
    }

    pub async fn add_step(&mut self, run: i64, step: &Value) {
        match self.try_call("SELECT legwork.add_step($1, $2)", &[&run, step]).await {
            Err(refusal) if refusal.sqlstate == "55000" || is_pruned(&refusal) => {}
            outcome => drop(outcome.unwrap()),
        }
    }

    pub async fn submit(&mut self, workflow: &Workflow, request: Option<&str>) -> i64 {
        let Workflow {
            project, dialect, text, context, priority, unsealed, needs_approval, ..
        } = workflow;
        let rows = if *dialect == "steps" {
            let sql = "SELECT legwork.submit_steps($1, $2::text::jsonb, $3, $4, $5, $6)";
            self.call(sql, &[project, text, &!unsealed, &request, priority, needs_approval]).await
        } else {
            let sql = "SELECT legwork.submit($1, $2, $3, $4, $5, $6, $7)";
            self.call(sql, &[project, text, dialect, context, &request, priority, needs_approval])
                .await
        };
        rows[0].get(0)
    }

    /// `None` if the job was told to stop, or is gone.
    pub async fn start_child(&mut self, token: &str, child: &Workflow) -> Option<i64> {
        let Workflow { project, text, context, .. } = child;
        let sql = "SELECT legwork.start_child($1, $2, $3, $4)";
        match self.try_call(sql, &[&token, text, context, project]).await {
            Err(refusal) if refusal.sqlstate == "55000" => None,
            outcome => Some(outcome.unwrap()[0].get(0)),
        }
    }

    pub async fn claim(&mut self, runner: &str, claim: &Claim) -> Vec<Hold> {
        let Claim {
            labels, max_jobs, job, project, owner, dialect, requires, request, lease, ..
        } = claim;
        let [projects, owners] = [project, owner].map(|it| it.as_ref().map(|it| vec![it]));
        let [dialects, requires] = [dialect, requires].map(|it| it.map(|it| vec![it]));
        let rows = if job.is_some() {
            let sql = "SELECT job, token, attempt, run, name, batch, payload
                       FROM legwork.claim_job($1, $2, $3, $4, $5::text::interval)";
            match self.try_call(sql, &[job, &runner, labels, request, lease]).await {
                Err(refusal) if is_pruned(&refusal) => Vec::new(),
                outcome => outcome.unwrap(),
            }
        } else if claim.is_gathered {
            let sql = "SELECT job, token, attempt, run, name, batch, payload
                       FROM legwork.claim_many($1, $2, $3, $4, $5::text::interval, $6, $7, $8)";
            let runners = vec![runner; *max_jobs as usize];
            let requests =
                (0..*max_jobs).map(|place| Some(format!("{}.{place}", request.as_ref()?)));
            let requests = Vec::from_iter(requests);
            self.call(
                sql,
                &[&runners, labels, &projects, &requests, lease, &dialects, &requires, &owners],
            )
            .await
        } else {
            let sql = "SELECT job, token, attempt, run, name, batch, payload
                       FROM legwork.claim($1, $2, $3, $4, $5, $6::text::interval, $7, $8, $9)";
            self.call(
                sql,
                &[
                    &runner, labels, max_jobs, &projects, request, lease, &dialects, &requires,
                    &owners,
                ],
            )
            .await
        };
        self.holds(&rows).await
    }

    /// A claim's answer has no labels, so they are looked up. That is not counted as a call.
    async fn holds(&mut self, claimed: &[Row]) -> Vec<Hold> {
        let mut holds = Vec::new();
        for row in claimed {
            let (sql, job) = ("SELECT labels FROM legwork.jobs WHERE id = $1", row.get("job"));
            let found = self.persist(sql, &[&job]).await.unwrap();
            holds.push(Hold {
                job,
                token: row.get("token"),
                attempt: row.get("attempt"),
                run: row.get("run"),
                name: row.get("name"),
                batch: row.get("batch"),
                locked: workflows::locked(&row.get("payload")),
                labels: found.first().map(|found| found.get(0)).unwrap_or_default(),
            });
        }
        holds
    }

    pub async fn heartbeat(&mut self, token: &str) -> String {
        let gathered = "SELECT answer FROM legwork.gateway_heartbeat_many(ARRAY[$1])";
        if self.gathers
            && let Some(answer) = self.call(gathered, &[&token]).await[0].get(0)
        {
            return answer;
        }
        self.call("SELECT legwork.heartbeat($1)", &[&token]).await[0].get(0)
    }

    pub async fn release(&mut self, token: &str) -> bool {
        self.call("SELECT legwork.release($1)", &[&token]).await[0].get(0)
    }

    /// One goes through `complete`, and several through `complete_many`.
    pub async fn complete(&mut self, holds: &[Hold], result: &str, outputs: &Value) -> Vec<bool> {
        let (tokens, results): (Vec<&str>, Vec<&str>) =
            holds.iter().map(|hold| (hold.token.as_str(), result)).unzip();
        let outputs =
            Vec::from_iter(holds.iter().map(|hold| workflows::reporting(outputs, &hold.locked)));
        if self.gathers {
            let sql = "SELECT sqlstate FROM legwork.gateway_complete($1, $2, $3, NULL, NULL, NULL, false)";
            let rows = self
                .call(
                    sql,
                    &[&tokens, &results, &Vec::from_iter(outputs.iter().map(Value::to_string))],
                )
                .await;
            let sqlstates = Vec::from_iter(rows.iter().map(|row| row.get::<_, Option<&str>>(0)));
            if !sqlstates.contains(&Some("55P03")) {
                return sqlstates.iter().map(Option::is_none).collect();
            }
        }
        if let [Hold { token, .. }] = holds {
            let sql = "SELECT legwork.complete($1, $2, $3)";
            return vec![self.call(sql, &[token, &result, &outputs[0]]).await[0].get(0)];
        }
        let sql = "SELECT legwork.complete_many($1, $2, $3)";
        self.call(sql, &[&tokens, &results, &outputs]).await[0].get(0)
    }

    /// The job, if there is one, and whether to ask again.
    pub async fn next_in_batch(&mut self, token: &str) -> (Option<Hold>, bool) {
        let sql = "SELECT answer, job, token, attempt, run, name, batch, payload FROM legwork.next_in_batch($1)";
        let rows = self.call(sql, &[&token]).await;
        match rows[0].get("answer") {
            "work" => (self.holds(&rows).await.pop(), false),
            answer => (None, answer == "wait"),
        }
    }

    /// Calls a function on a project. False if it has not been used yet, or not since it was deleted.
    pub async fn change_project(&mut self, call: &str, params: Params<'_>) -> bool {
        let broken_calls = self.tally.broken_calls;
        match self.try_call(&format!("SELECT legwork.{call}"), params).await {
            Ok(_) => true,
            // A call that a crash cut off may have done it.
            Err(refusal) if refusal.sqlstate == "P0002" => self.tally.broken_calls > broken_calls,
            Err(refusal) => panic!("{call} with {params:?}: {refusal:?}"),
        }
    }

    pub async fn set_limit(&mut self, limit: &Limit, size: Option<usize>) {
        let max_running = size.map_or(-1, |size| size as i32);
        let call = match limit {
            Limit::Label(label) => format!("limit_label('{label}', {max_running})"),
            Limit::Owner(owner) => format!("configure_owner('{owner}', {max_running})"),
            Limit::Project(project) => format!("configure('{project}', {max_running})"),
            Limit::Runner(runner) if size.is_some() => format!("drain('{runner}')"),
            Limit::Runner(runner) => format!("resume('{runner}')"),
        };
        self.call(&format!("SELECT legwork.{call}"), &[]).await;
    }

    pub async fn assert_sound(&mut self) {
        let broken = self.call("SELECT c::text FROM legwork.check() c", &[]).await;
        let broken: Vec<String> = broken.iter().map(|row| row.get(0)).collect();
        assert!(broken.is_empty(), "check() found {broken:#?}");
    }

    /// Each is a job, an attempt of it, and the result that was acknowledged.
    pub async fn assert_recorded(&mut self, results: &[(i64, i32, &str)]) {
        let sql = "SELECT r::text FROM unnest($1::bigint[], $2::int[], $3::text[]) AS r (job, attempt, status)
            EXCEPT SELECT (id, attempt, status)::text FROM legwork.jobs WHERE id = ANY ($1)
            EXCEPT SELECT (job, attempt, status)::text FROM legwork.past_attempts WHERE job = ANY ($1)";
        let (jobs, attempts, statuses): (Vec<i64>, Vec<i32>, Vec<&str>) =
            results.iter().copied().collect();
        let lost = self.call(sql, &[&jobs, &attempts, &statuses]).await;
        let lost: Vec<String> = lost.iter().map(|row| row.get(0)).collect();
        assert!(lost.is_empty(), "acknowledged results were lost: {lost:?}");
    }
}
