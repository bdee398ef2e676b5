//! One random call at a time, with the model and `check()` consulted after each.

use std::collections::BTreeMap;

use fastrand::Rng;
use legwork_tests::{Db, eventually};
use serde_json::Value;
use tokio::task::LocalSet;

use crate::limit::Limit;
use crate::model::{LEASE, Model, RUNNER, Views, has_ended};
use crate::session::{Claim, Hold, Session, random_result};
use crate::{pick, setting, workflows};

#[tokio::test]
async fn random_calls_keep_every_promise() {
    let first = setting("LEGWORK_SEED", 1);
    let (tasks, mut failed) = (LocalSet::new(), Vec::new());
    for seed in first..first + setting("LEGWORK_SEEDS", 2) {
        let task = tasks.spawn_local(Simulation::play_out(seed, setting("LEGWORK_STEPS", 700)));
        failed.extend(tasks.run_until(task).await.is_err().then_some(seed));
    }
    assert_eq!(failed, [0; 0], "these seeds failed");
}

struct Simulation {
    seed: u64,
    rng: Rng,
    session: Session,
    /// The two take turns, since each backend remembers where its claims begin.
    resting: Session,
    model: Model,
    projects: Vec<String>,
    /// The last claim that had a `request`, and its answer.
    repeatable: Option<(Claim, Vec<Hold>)>,
    /// Tokens that may ask for the next job of their batch, and whether that has a lease.
    between_jobs: Vec<(String, bool)>,
    cursor: Option<String>,
    /// Runs deleted since the last prune.
    deleted: usize,
    /// The status of each run and job, by the events alone.
    replayed: BTreeMap<(i64, Option<i64>), String>,
    diary: Vec<String>,
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("LEGWORK_SEED={} failed after:\n{}", self.seed, self.diary.join("\n"));
        }
    }
}

impl Simulation {
    async fn play_out(seed: u64, steps: u64) {
        let db = Db::new().await;
        let mut simulation = Self {
            seed,
            rng: Rng::with_seed(seed),
            session: Session::open(db.url(), "read committed").await,
            resting: Session::open(db.url(), "repeatable read").await,
            model: Model::default(),
            projects: ["acme/web", "acme/api", "other/web"].map(str::to_owned).into(),
            repeatable: None,
            between_jobs: Vec::new(),
            cursor: None,
            deleted: 0,
            replayed: BTreeMap::new(),
            diary: Vec::new(),
        };
        for _ in 0..steps {
            simulation.step().await;
            simulation.observe().await;
        }
        simulation.wind_down().await;
    }

    fn runs(&self, ended: bool) -> Vec<i64> {
        let runs = self.model.views.runs.iter();
        runs.filter(|run| has_ended(&run.status) == ended).map(|run| run.id).collect()
    }

    fn jobs(&self, statuses: &[&str]) -> Vec<i64> {
        let jobs = self.model.views.jobs.iter();
        jobs.filter(|job| statuses.contains(&job.status.as_str())).map(|job| job.id).collect()
    }

    async fn step(&mut self) {
        let held = Vec::from_iter(self.model.attempts.keys().copied());
        if self.rng.u8(..4) == 0 {
            std::mem::swap(&mut self.session, &mut self.resting);
        }
        match self.rng.u8(..200) {
            0..6 => return self.rename().await,
            6..8 => return self.delete_run().await,
            8 => return self.delete_project().await,
            _ => {}
        }
        match self.rng.u8(..114) {
            0..10 if self.runs(false).len() < 6 => self.submit().await,
            0..34 => {
                let (queued, lease) = (self.jobs(&["queued"]), self.rng.bool().then_some(LEASE.0));
                let claim = Claim::random(&mut self.rng, &self.projects, &queued);
                self.claim(Claim { lease, ..claim }).await
            }
            34..60 => {
                let (count, result) = (self.rng.usize(1..4), random_result(&mut self.rng));
                let jobs = self.rng.choose_multiple(held, count);
                self.complete(&jobs, result).await
            }
            60..62 => self.release(&held).await,
            62..66 => self.heartbeat(&held).await,
            66..74 => self.follow_batch().await,
            74..77 => self.repeat_claim().await,
            77..80 => self.use_spent_token(None).await,
            80..82 => self.pass_time().await,
            82..84 | 102..105 => {
                let (limit, size) = Limit::random(&mut self.rng, &self.projects, 5);
                let size = self.rng.bool().then_some(size - 1);
                self.set_limit(limit, size).await
            }
            105..109 => {
                let drains = self.rng.u8(..6) == 0;
                self.set_limit(Limit::Runner(RUNNER.to_owned()), drains.then_some(0)).await
            }
            109..112 => self.steer("approve($1)", self.held()).await,
            112.. => {
                let call = format!("set_priority($1, {})", self.rng.i8(-1..3));
                self.steer(&call, self.runs(false)).await
            }
            84 => self.steer("cancel($1)", self.runs(false)).await,
            85..87 => {
                let jobs = self.jobs(&["blocked", "queued", "manual", "running"]);
                self.steer("cancel_job($1)", jobs).await
            }
            87..91 => self.steer("play($1)", self.jobs(&["manual"])).await,
            91 => self.steer("rerun($1)", self.runs(false)).await,
            92 => self.steer("rerun($1)", self.runs(true)).await,
            93 => self.steer("rerun($1, false)", self.runs(true)).await,
            94 => self.steer("rerun_job($1)", self.jobs(&["success", "failure", "skipped"])).await,
            95 => {
                let call = format!("add_step($1, '{}')", workflows::step(&mut self.rng));
                self.steer(&call, self.unsealed()).await
            }
            96..98 => self.steer("seal_run($1)", self.unsealed()).await,
            98..100 => self.roll_back().await,
            _ => self.prune().await,
        }
    }

    fn unsealed(&self) -> Vec<i64> {
        self.model.views.runs.iter().filter(|run| !run.sealed).map(|run| run.id).collect()
    }

    fn held(&self) -> Vec<i64> {
        self.runs(false).into_iter().filter(|&run| self.model.ledger.is_held(run)).collect()
    }

    async fn submit(&mut self) {
        let project = pick(&mut self.rng, &self.projects).unwrap();
        let is_steps = self.seed.is_multiple_of(2) && self.rng.bool();
        let generate = if is_steps { workflows::infrastructure } else { workflows::random };
        let mut workflow = generate(&mut self.rng, &project);
        if workflow.dialect != "steps" && self.diary.len().is_multiple_of(2) {
            // The jobs' keys are among the words of the file.
            let words = workflow.text.split(|c: char| !c.is_alphanumeric()).take(200);
            let durations = words.zip(0..).map(|(word, n)| (word.to_owned(), (n * 7 % 50).into()));
            workflow.context["durations"] = Value::Object(durations.collect());
        }
        let request = self.diary.len().to_string();
        self.diary.push(format!("submit to {project}: {} {}", workflow.text, workflow.context));
        let run = self.session.submit(&workflow, Some(&request)).await;
        self.diary.push(format!("  gave run {run}"));
        if self.rng.bool() {
            assert_eq!(self.session.submit(&workflow, Some(&request)).await, run);
        }
        self.model.ledger.workflows.insert(run, workflow);
    }

    async fn claim(&mut self, claim: Claim) {
        let holds = self.session.claim(RUNNER, &claim).await;
        self.model.assert_waits_were_true(&claim, &holds);
        let names = Vec::from_iter(holds.iter().map(|hold| (hold.run, hold.job, &hold.name)));
        self.diary.push(format!("{claim:?} gave {names:?}"));
        for hold in &holds {
            assert!(claim.allows(&self.model.ledger.workflows[&hold.run], hold.job, &hold.labels));
            if let Some(other) = self.model.passed_over(&claim) {
                let is_first = self.model.priority(hold.run) >= self.model.priority(other.run);
                assert!(is_first, "{hold:?} went ahead of the more urgent {other:?}");
            }
            self.model.start(hold.clone(), claim.lease.is_some());
        }
        if holds.len() < claim.max_jobs as usize {
            assert_eq!(self.model.passed_over(&claim), None, "a slot was wasted");
        }
        for hold in holds.iter().filter(|hold| hold.attempt > 1) {
            self.observe().await;
            self.use_spent_token(Some(hold.job)).await;
        }
        // In a repeated `claim_many`, each member whose attempt has ended would get a new job.
        if claim.request.is_some() && !claim.is_gathered {
            self.repeatable = Some((claim, holds));
        }
    }

    async fn roll_back(&mut self) {
        self.diary.push("claims are rolled back".to_owned());
        self.session.conn.run("BEGIN").await;
        for _ in 0..3 {
            self.session.claim(RUNNER, &Claim { max_jobs: 2, ..Claim::ANY }).await;
        }
        self.session.conn.run("ROLLBACK").await;
    }

    async fn repeat_claim(&mut self) {
        let Some((claim, mut holds)) = self.repeatable.clone() else { return };
        holds.retain(|hold| self.model.attempts.values().any(|attempt| attempt.hold == *hold));
        if !holds.is_empty() {
            assert_eq!(self.session.claim(RUNNER, &claim).await, holds);
        }
    }

    async fn heartbeat(&mut self, held: &[i64]) {
        let Some(job) = pick(&mut self.rng, held) else { return };
        let answer = self.session.heartbeat(&self.model.attempts[&job].hold.token).await;
        assert_eq!(answer, self.model.heartbeat(job));
    }

    async fn release(&mut self, held: &[i64]) {
        let Some(job) = pick(&mut self.rng, held) else { return };
        self.diary.push(format!("release {job}"));
        let answer = self.session.release(&self.model.attempts[&job].hold.token).await;
        assert_eq!(answer, self.model.release(job));
    }

    /// False if the job is no trigger job, or was told to stop.
    async fn start_child(&mut self, job: i64) -> bool {
        let Hold { run, name, token, .. } = self.model.attempts[&job].hold.clone();
        let parent = &self.model.ledger.workflows[&run];
        let Some(trigger) = parent.trigger(&name) else { return false };
        let child = trigger.child(&parent.project, &pick(&mut self.rng, &self.projects).unwrap());
        let (waits, started) =
            (trigger.strategy.is_some(), self.session.start_child(&token, &child).await);
        let workflows::Workflow { project, text, context, .. } = &child;
        self.diary.push(format!("child of {job} in {project}: {text} {context} gave {started:?}"));
        assert_eq!(started.is_none(), self.model.job(job).cancel_requested);
        let Some(run) = started else { return false };
        assert_eq!(self.session.start_child(&token, &child).await, started);
        self.model.start_child(job, run, child);
        self.observe().await;
        assert!(waits || self.model.job(job).status == "success");
        true
    }

    async fn complete(&mut self, all: &[i64], result: &'static str) {
        let mut jobs = Vec::new();
        for &job in all {
            if !self.start_child(job).await {
                jobs.push(job);
            }
        }
        let attempts = Vec::from_iter(jobs.iter().map(|job| self.model.attempts[job].clone()));
        let holds = Vec::from_iter(attempts.iter().map(|it| it.hold.clone()));
        let outputs = workflows::outputs(&mut self.rng);
        self.diary.push(format!("complete {jobs:?} as {result} with {outputs}"));
        assert_eq!(self.session.complete(&holds, result, &outputs).await, vec![true; jobs.len()]);
        for attempt in attempts {
            self.model.end(attempt.hold.job, Some(result));
            let next = (attempt.hold.token, attempt.lease_until.is_some());
            self.between_jobs.extend(attempt.hold.batch.map(|_| next));
        }
    }

    async fn follow_batch(&mut self) {
        if self.between_jobs.is_empty() {
            return;
        }
        let (token, leased) = self.between_jobs.remove(0);
        let answer = self.session.next_in_batch(&token).await;
        self.diary.push(format!("next_in_batch {token} gave {answer:?}"));
        match answer {
            (Some(hold), _) => {
                assert_eq!(self.session.next_in_batch(&token).await.0.as_ref(), Some(&hold));
                self.model.start(hold, leased);
            }
            (None, true) => self.between_jobs.push((token, leased)),
            (None, false) => {}
        }
    }

    /// One of the given job's, or any.
    async fn use_spent_token(&mut self, job: Option<i64>) {
        let spent =
            self.model.spent.iter().filter(|(hold, _)| job.is_none_or(|job| job == hold.job));
        let Some((hold, reported)) = self.rng.choice(Vec::from_iter(spent.cloned())) else {
            return;
        };
        let result = random_result(&mut self.rng);
        self.diary.push(format!("complete the spent {hold:?} as {result}"));
        assert_eq!(self.session.heartbeat(&hold.token).await, "lost");
        let recorded =
            self.session.complete(std::slice::from_ref(&hold), result, &Value::Null).await;
        assert_eq!(recorded, [reported == Some(result)]);
        assert_eq!(self.views().await, self.model.views, "a stale token changed something");
    }

    /// By a step that leaves minutes to spare around every limit, so real time does not matter.
    async fn pass_time(&mut self) {
        self.diary.push("seven minutes pass".to_owned());
        self.session.conn.age("7 minutes").await;
        self.session.conn.sweep().await;
        self.model.pass(7);
    }

    async fn set_limit(&mut self, limit: Limit, size: Option<usize>) {
        self.diary.push(format!("limit {limit:?} to {size:?}"));
        self.session.set_limit(&limit, size).await;
        self.model.ledger.set_limit(&limit, size);
    }

    async fn steer(&mut self, call: &str, ids: Vec<i64>) {
        let Some(id) = pick(&mut self.rng, &ids) else { return };
        self.diary.push(call.replace("$1", &id.to_string()));
        if !self.session.steer(call, id).await {
            assert_eq!(self.views().await, self.model.views, "a refusal changed something");
            assert!(!call.starts_with("approve"), "a held run could not be approved");
        } else if call.starts_with("approve") {
            self.model.ledger.approved.insert(id);
        } else if call.starts_with("rerun(") {
            self.model.reopened.insert(id);
        } else if call.starts_with("rerun_job") || call.starts_with("play") {
            self.model.reopened.insert(self.model.job(id).run);
        }
    }

    async fn rename(&mut self) {
        let place = self.rng.usize(..self.projects.len());
        let owner = pick(&mut self.rng, &["acme", "other"]).unwrap();
        let (old, new) = (self.projects[place].clone(), format!("{owner}/{}", self.diary.len()));
        self.diary.push(format!("rename {old} to {new}"));
        if self.session.change_project("rename_project($1, $2)", &[&old, &new]).await {
            self.model.ledger.begin_rename(&old);
            self.model.ledger.end_rename(&new);
            self.projects[place] = new;
        }
    }

    async fn delete_run(&mut self) {
        let Some(run) = pick(&mut self.rng, &self.model.views.runs) else { return };
        self.steer("delete_run($1)", vec![run.id]).await;
        self.model.ledger.delete_run(run.id);
        self.lose_deleted_attempts().await;
    }

    async fn delete_project(&mut self) {
        let project = pick(&mut self.rng, &self.projects).unwrap();
        self.diary.push(format!("delete {project}"));
        self.session.change_project("delete_project($1)", &[&project]).await;
        self.model.ledger.delete_project(&project);
        self.lose_deleted_attempts().await;
    }

    async fn lose_deleted_attempts(&mut self) {
        let deleted = self.model.ledger.deleted.clone();
        self.deleted +=
            self.model.views.runs.iter().filter(|run| deleted.contains(&run.id)).count();
        for (job, attempt) in self.model.attempts.clone() {
            if deleted.contains(&attempt.hold.run) {
                assert_eq!(self.session.heartbeat(&attempt.hold.token).await, "lost");
                self.model.end(job, None);
            }
        }
    }

    async fn prune(&mut self) {
        self.replay_events().await;
        self.diary.push("prune".to_owned());
        let mut ended = self.runs(true);
        // Each attempt is in a run that has yet to be counted, or in the usage, and never in both.
        let attempts = "SELECT (SELECT coalesce(sum(attempts), 0)::bigint FROM legwork.usage) + count(*)
            FROM legwork.attempts a WHERE NOT EXISTS (
                SELECT FROM legwork._counted_attempts c, unnest(c.jobs, c.attempts) AS n (job, attempt)
                WHERE c.run = a.run AND n.job = a.job AND n.attempt >= a.attempt)";
        let before: i64 = self.session.conn.value(attempts, &[]).await;
        let pruned: i32 = self.session.conn.value("SELECT legwork.prune('0')", &[]).await;
        assert_eq!(self.session.conn.value::<i64>(attempts, &[]).await, before);
        let kept = self.views().await.runs;
        ended.retain(|&run| !(self.model.has_relative(run) && kept.iter().any(|it| it.id == run)));
        assert_eq!(pruned as usize, ended.len() + std::mem::take(&mut self.deleted));
        self.replayed.retain(|(run, _), _| !ended.contains(run));
    }

    async fn views(&mut self) -> Views {
        let sql = "SELECT json_build_object(
            'runs', ARRAY(SELECT r FROM (SELECT id, status, sealed, parent, priority, error FROM legwork.runs ORDER BY id) r),
            'jobs', ARRAY(SELECT j FROM (SELECT id, run, name, status, attempt, labels, batch, allowed_failure,
                                                cancel_requested, waits_for FROM legwork.jobs ORDER BY id) j),
            'locks', ARRAY(SELECT json_build_array(job, dir) FROM legwork.workspaces
                           WHERE name = 'locked' AND status IN ('queued', 'running') ORDER BY job, dir))";
        serde_json::from_value(self.session.call(sql, &[]).await[0].get(0)).unwrap()
    }

    async fn observe(&mut self) {
        self.session.assert_sound().await;
        let views = self.views().await;
        self.model.observe(views);
        let results = Vec::from_iter(self.model.results.iter().map(|(_, result)| *result));
        self.session.assert_recorded(&results).await;
    }

    async fn replay_events(&mut self) {
        // The feed shows nothing newer than the oldest transaction that another test has open.
        let now: String = self.session.conn.value("SELECT pg_current_xact_id()::text", &[]).await;
        let sql = "SELECT pg_snapshot_xmin(pg_current_snapshot()) > $1::text::xid8";
        let conn = &self.session.conn;
        eventually("the feed has settled", async || conn.value(sql, &[&now]).await).await;

        let sql =
            "SELECT cursor, run, job, kind, data ->> 'status' FROM legwork.events($1, 100000)";
        for event in self.session.call(sql, &[&self.cursor]).await {
            self.cursor = event.get(0);
            let subject = (event.get(1), event.get(2));
            if let Some(status) = event.get(4) {
                self.replayed.insert(subject, status);
            } else if event.get::<_, &str>(3) == "job.replaced" {
                self.replayed.remove(&subject);
            } else if event.get::<_, &str>(3) == "run.deleted" {
                self.replayed.retain(|(run, _), _| *run != subject.0);
            }
        }
        let Views { runs, jobs, .. } = &self.model.views;
        let runs = runs.iter().map(|run| ((run.id, None), run.status.clone()));
        let jobs = jobs.iter().map(|job| ((job.run, Some(job.id)), job.status.clone()));
        let shown = BTreeMap::from_iter(runs.chain(jobs));
        for subject in shown.keys().chain(self.replayed.keys()) {
            assert_eq!(
                self.replayed.get(subject),
                shown.get(subject),
                "events and views on {subject:?}"
            );
        }
    }

    /// With willing runners and people, and no cancel, every run must end.
    async fn wind_down(&mut self) {
        for project in self.projects.clone() {
            for limit in Limit::all_over(&project, &["a".to_owned(), "b".to_owned()], RUNNER) {
                let size = (limit.kind() != "runner").then_some(3);
                self.set_limit(limit, size).await;
            }
        }
        self.observe().await;
        for round in 0.. {
            if self.runs(false).is_empty() {
                break;
            }
            assert!(round < 2000, "runs hang: {:#?}", self.model.views);
            let held = Vec::from_iter(self.model.attempts.keys().copied());
            match round % 7 {
                0 => self.claim(Claim { max_jobs: 10, ..Claim::ANY }).await,
                1 => self.complete(&held, "success").await,
                2 => self.follow_batch().await,
                3 => self.steer("play($1)", self.jobs(&["manual"])).await,
                4 => self.steer("seal_run($1)", self.unsealed()).await,
                5 => self.steer("approve($1)", self.held()).await,
                _ => self.pass_time().await,
            }
            self.observe().await;
        }
        self.replay_events().await;
        assert!(self.model.ledger.filled > 0, "no cap was ever reached");
        assert!(!self.model.ledger.filled_limits.is_empty(), "no limit was ever reached");
    }
}
