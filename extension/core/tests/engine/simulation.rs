//! Random calls on random workflows. After each, the rows must be sound, and the jobs that run must
//! keep to the caps and needs that their files ask for. At the end, every run must finish.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use legwork_core::engine::state::*;
use legwork_core::engine::{Engine, Next, Report, Rerun};
use legwork_core::error::Result;
use legwork_core::front_end::Ending;
use legwork_core::steps;
use legwork_core::stored::{Follow, Labels};

use crate::calls::Claimed;
use crate::order::{Contender, Order, Standing};
use crate::store::Memory;
use crate::workflows::{self, Workflow};

const LEASE: f64 = 30.0;

#[test]
fn random_calls_keep_the_rows_sound_and_every_run_ends() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, mut seen) = (setting("LEGWORK_SEED", 1), BTreeSet::new());
    for seed in first..first + setting("LEGWORK_SEEDS", 40) {
        let mut simulation = Simulation::new(seed);
        for _ in 0..setting("LEGWORK_STEPS", 200) {
            simulation.step();
            simulation.observe();
        }
        simulation.wind_down();
        seen.append(&mut simulation.seen);
    }
    if std::env::var_os("LEGWORK_SEEDS").is_none() {
        let expected = [
            "add_step",
            "approve",
            "cancel",
            "cancel_job",
            "circle of orders",
            "full cap",
            "group kept for its turn",
            "lost attempt",
            "next in batch",
            "play",
            "release",
            "rerun all",
            "rerun failed",
            "rerun_job",
            "retry",
            "seal",
            "start_child",
            "wait for a lock",
            "workspace left out",
        ];
        assert_eq!(seen, BTreeSet::from(expected));
    }
}

struct Simulation {
    seed: u64,
    rng: Rng,
    memory: Memory,
    workflows: BTreeMap<RunId, Workflow>,
    running: Vec<Claimed>,
    /// Completed jobs whose runners may ask for the next of their batch.
    between_jobs: Vec<Claimed>,
    /// What has happened at least once, so that the test cannot pass by doing nothing.
    seen: BTreeSet<&'static str>,
    order: Order,
    log: Vec<String>,
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}\nLEGWORK_SEED={} failed after those calls",
                self.log.join("\n"),
                self.seed
            );
        }
    }
}

impl Simulation {
    fn new(seed: u64) -> Self {
        Self {
            seed,
            rng: Rng::with_seed(seed),
            memory: Memory::default(),
            workflows: BTreeMap::new(),
            running: Vec::new(),
            between_jobs: Vec::new(),
            seen: BTreeSet::new(),
            order: Order::default(),
            log: Vec::new(),
        }
    }

    fn runs(&self, test: fn(&Run) -> bool) -> Vec<(RunId, JobId)> {
        let tables = self.memory.0.borrow();
        tables.runs.values().filter(|run| test(run)).map(|run| (run.id, run.root)).collect()
    }

    fn jobs(&self, test: fn(State) -> bool) -> Vec<(RunId, JobId)> {
        let tables = self.memory.0.borrow();
        let jobs = tables.jobs.values().filter(|job| !job.is_caller() && test(job.state));
        jobs.map(|job| (job.run, job.id)).collect()
    }

    fn step(&mut self) {
        let unfinished = self.runs(|run| run.finished_at.is_none());
        match self.rng.u8(..103) {
            0..10 if unfinished.len() < 5 => self.submit(),
            0..38 => {
                let labels = Labels::new(&[self.rng.choice(["a", "b"]).unwrap().to_owned()]);
                let (labels, lease) =
                    (self.rng.bool().then_some(&labels), self.rng.bool().then_some(LEASE));
                let claimed = self.memory.claim(labels, lease);
                self.start(claimed);
            }
            38..64 => {
                let count = self.rng.usize(1..=3);
                self.complete(
                    count,
                    &[Ending::Success, Ending::Success, Ending::Success, Ending::Failure],
                );
            }
            64..66 => self.release(),
            66..69 => {
                if let Some(claimed) = self.rng.choice(&self.running) {
                    self.log.push(format!("heartbeat {}", claimed.attempt.job));
                    self.memory.heartbeat(claimed);
                }
            }
            69..79 => self.follow_batch(),
            79..82 => {
                const DAY: i64 = 86_400;
                let seconds =
                    self.rng.choice([1, 1, 1, 31, 31, 31, 31, 400, DAY / 4, DAY, 31 * DAY]);
                self.pass(seconds.unwrap());
            }
            82 => self.steer("cancel", unfinished, |engine, run, _| engine.cancel_run(run)),
            83..86 => {
                let jobs = self.jobs(|state| !state.has_ended());
                self.steer("cancel_job", jobs, |engine, run, job| engine.cancel_job(run, job));
            }
            86..91 => {
                let jobs =
                    self.jobs(|state| state.status() == Status::Manual || state == State::Delayed);
                self.steer("play", jobs, |engine, run, job| engine.play(run, job));
            }
            91..93 => {
                let runs = self.runs(|_| true);
                self.steer("rerun failed", runs, |engine, run, _| engine.rerun(run, Rerun::Failed));
            }
            93 => {
                let runs = self.runs(|run| run.finished_at.is_some());
                self.steer("rerun all", runs, |engine, run, _| engine.rerun(run, Rerun::All(None)));
            }
            94..96 => {
                let jobs = self.jobs(State::has_ended);
                self.steer("rerun_job", jobs, |engine, run, job| {
                    engine.rerun(run, Rerun::Job(job))
                });
            }
            100.. => self.approve(),
            96..98 => {
                let step = workflows::step(&mut self.rng).to_string();
                self.steer("add_step", self.runs(|run| !run.sealed), |engine, run, _| {
                    engine.append(run, |keys, budget| steps::append(&step, keys, budget))
                });
            }
            _ => {
                self.steer("seal", self.runs(|run| !run.sealed), |engine, run, _| engine.seal(run))
            }
        }
    }

    fn submit(&mut self) {
        let generate = match self.seed % 8 {
            0 | 4 => workflows::pipeline,
            2 => workflows::infrastructure,
            _ => workflows::random,
        };
        let workflow = generate(&mut self.rng, "project");
        let Workflow { dialect, text, context, unsealed, needs_approval, .. } = &workflow;
        let approval = needs_approval.then_some(Approval::Awaited);
        self.log
            .push(format!("submit {dialect} {text} {context}, unsealed: {unsealed}, {approval:?}"));
        let run = self.memory.submit(dialect, text, context, !unsealed, approval).unwrap();
        self.log.push(format!("  is run {run}"));
        self.workflows.insert(run, workflow);
    }

    fn approve(&mut self) {
        let held = self.runs(|run| run.is_held() && run.finished_at.is_none());
        let Some((run, root)) = self.rng.choice(held) else { return };
        let older = self.memory.superseded_by(&self.memory.0.borrow().runs[&run]);
        self.steer("approve", vec![(run, root)], |engine, run, _| engine.approve(run, &older));
        self.workflows.get_mut(&run).unwrap().needs_approval = false;
    }

    /// Makes a call, which may be refused, on one of these runs or jobs.
    fn steer(
        &mut self,
        name: &'static str,
        targets: Vec<(RunId, JobId)>,
        call: impl FnOnce(&mut Engine, RunId, JobId) -> Result<()>,
    ) {
        let Some((run, job)) = self.rng.choice(targets) else { return };
        self.log.push(format!("{name}: run {run}, job {job}"));
        match self.memory.try_call(|engine| call(engine, run, job)) {
            Ok(()) => drop(self.seen.insert(name)),
            Err(refusal) => self.log.push(format!("  is refused: {refusal}")),
        }
    }

    fn start(&mut self, claimed: Option<Claimed>) {
        let Some(claimed) = claimed else { return };
        let Claimed { run, name, attempt, .. } = &claimed;
        self.log.push(format!(
            "start {} ({name}) of run {run}, batch {:?}",
            attempt.job, attempt.batch
        ));
        let tables = self.memory.0.borrow();
        self.seen.extend((tables.jobs[&attempt.job].retries > 0).then_some("retry"));
        let all =
            tables.jobs[&attempt.job].policy.piece.as_ref().map_or(0, |it| it.workspaces as usize);
        self.seen.extend((1..all).contains(&claimed.locked.len()).then_some("workspace left out"));
        // A GitLab job may be re-run while a job that needs it is already queued, and so may a child.
        let has_child = tables.children.values().any(|child| child.parent_run == *run);
        if tables.runs[run].attempt == 1 && !has_child {
            for (leg, _, rule) in
                self.workflows[run].levels(name).filter(|(.., it)| !it.conditional)
            {
                let siblings = leg.rsplit_once(" / ").map_or("", |(callers, _)| callers);
                for other in tables.jobs_of(*run).filter(|other| other.node.is_some()) {
                    let other_name = tables.listings[&other.id].name.strip_prefix(siblings);
                    let key = other_name
                        .and_then(|it| it.trim_start_matches(" / ").split([' ', ':']).next());
                    let is_needed =
                        key.is_some_and(|key| rule.needs.iter().any(|need| need == key));
                    let is_open = other.counts_as().is_none() && !other.played;
                    assert!(!(is_needed && is_open), "{name} started before {other:?} ended");
                }
            }
        }
        self.running.push(claimed);
    }

    fn complete(&mut self, count: usize, endings: &[Ending]) {
        self.rng.shuffle(&mut self.running);
        let mut jobs = self.running.split_off(self.running.len().saturating_sub(count));
        jobs.retain(|claimed| !self.start_child(claimed));
        let mut reports = Vec::new();
        for claimed in &jobs {
            let obeys = self.memory.heartbeat(claimed) && self.rng.bool();
            let ending = if obeys { Ending::Cancelled } else { *self.rng.choice(endings).unwrap() };
            let outputs = workflows::outputs(&mut self.rng);
            let outputs = workflows::reporting(&outputs, &claimed.locked).to_string();
            self.log.push(format!("complete {}: {ending:?} {outputs}", claimed.attempt.job));
            reports.push((claimed, Report { ending, outputs: Some(outputs), ..Report::default() }));
        }
        self.memory.complete(reports);
        self.between_jobs
            .extend(jobs.into_iter().filter(|claimed| claimed.attempt.batch.is_some()));
    }

    /// False if the job is no trigger job, or was told to stop.
    fn start_child(&mut self, claimed: &Claimed) -> bool {
        let parent = &self.workflows[&claimed.run];
        let Some(trigger) = parent.trigger(&claimed.name) else { return false };
        let other = if parent.project == "project" { "other" } else { "project" };
        let child = trigger.child(&parent.project, other);
        let follow = match trigger.strategy {
            None => Follow::Not,
            Some("depend") => Follow::UnlessSkipped,
            Some(_) => Follow::Exactly,
        };
        let Workflow { text, context, project, .. } = &child;
        let started = self.memory.start_child(claimed, text, context, trigger.is_nested, follow);
        self.log.push(format!(
            "child of {} in {project}: {text} {context} gives {started:?}",
            claimed.attempt.job
        ));
        let Ok(run) = started else {
            assert!(self.memory.heartbeat(claimed), "{started:?}");
            return false;
        };
        self.workflows.insert(run, child);
        self.seen.insert("start_child");
        self.observe_order();
        true
    }

    fn release(&mut self) {
        let attempts = self.memory.0.borrow().attempts.clone();
        let is_silent = |it: &mut Claimed| !attempts[&it.attempt.job].attempt.acknowledged;
        let Some(claimed) = self.running.extract_if(.., is_silent).next() else { return };
        self.log.push(format!("release {}", claimed.attempt.job));
        self.memory.release(&claimed);
        self.seen.insert("release");
    }

    fn follow_batch(&mut self) {
        self.rng.shuffle(&mut self.between_jobs);
        let Some(last) = self.between_jobs.pop() else { return };
        self.log.push(format!("next in batch, after {}", last.attempt.job));
        let (next, started) = self.memory.next_in_batch(&last);
        self.between_jobs.extend((next == Next::Wait).then_some(last));
        self.seen.extend(started.as_ref().map(|_| "next in batch"));
        self.start(started);
    }

    fn pass(&mut self, seconds: i64) {
        self.log.push(format!("pass {seconds} seconds"));
        self.memory.pass(seconds);
        let lost = self.running.extract_if(.., |claimed| !self.memory.is_running(claimed)).count();
        self.seen.extend((lost > 0).then_some("lost attempt"));
    }

    /// Caps are counted from what the runners hold and the files say, and not from the engine's rows.
    fn observe(&mut self) {
        self.memory.0.borrow().assert_sound();
        self.assert_held_runs_stand_still();
        self.observe_order();
        let mut takers = BTreeMap::<String, BTreeSet<String>>::new();
        let waiters = self.jobs(|state| state == State::AwaitingLocks);
        self.seen.extend(waiters.first().map(|_| "wait for a lock"));
        for Claimed { run, name, attempt, locked, .. } in &self.running {
            let workflow = &self.workflows[run];
            let locks = workflow.lock_seats(attempt.job, locked);
            for seat in workflow.seats(*run, name, attempt.batch).into_iter().chain(locks) {
                let takers = takers.entry(seat.pool.clone()).or_default();
                takers.insert(seat.taker);
                assert!(takers.len() <= seat.size, "{takers:?} pass the cap on {}", seat.pool);
                self.seen
                    .extend((takers.len() == seat.size && seat.size > 1).then_some("full cap"));
            }
        }
    }

    fn observe_order(&mut self) {
        let tables = self.memory.0.borrow();
        let contender = |job: &Job| {
            let workflow = &self.workflows[&job.run];
            let standing = match job.state {
                State::Ticketed { .. } | State::Stopping { .. } | State::AwaitingChild { .. } => {
                    Standing::Holds
                }
                State::Pending { .. } => Standing::Ready,
                State::Blocked | State::Delayed if !workflow.needs_approval => Standing::Early,
                _ => return None,
            };
            Contender::new(workflow, job.run, job.id, &tables.listings[&job.id].name, standing)
        };
        self.order.observe(tables.jobs.values().filter_map(contender).collect());
        let mut errors = tables.jobs.values().filter_map(|job| job.error.as_ref());
        self.seen
            .extend(errors.any(|it| it.contains("goes first to")).then_some("circle of orders"));
        self.seen.extend((self.order.kept > 0).then_some("group kept for its turn"));
    }

    fn assert_held_runs_stand_still(&self) {
        let tables = self.memory.0.borrow();
        for (run, workflow) in &self.workflows {
            assert_eq!(tables.runs[run].is_held(), workflow.needs_approval, "run {run}");
            for job in
                tables.jobs_of(*run).filter(|job| workflow.needs_approval && job.node.is_some())
            {
                let stands_still = job.state == State::Blocked || job.state.has_ended();
                assert!(stands_still && job.attempt == 0, "its run is held: {job:?}");
            }
        }
    }

    /// Cancels nothing, and lets too little time pass for a limit on waiting to end a run that hangs.
    fn wind_down(&mut self) {
        for _ in 0..500 {
            if self.runs(|run| run.finished_at.is_none()).is_empty() {
                return;
            }
            self.steer("seal", self.runs(|run| !run.sealed), |engine, run, _| engine.seal(run));
            self.approve();
            self.observe_order();
            let manual = self.jobs(|state| matches!(state, State::Manual { .. }));
            self.steer("play", manual, |engine, run, job| engine.play(run, job));
            self.follow_batch();
            while let claimed @ Some(_) = self.memory.claim(None, None) {
                self.start(claimed);
            }
            self.observe();
            self.complete(usize::MAX, &[Ending::Success]);
            self.observe_order();
            self.pass(20);
            self.observe();
        }
        panic!("these runs never end: {:?}", self.runs(|run| run.finished_at.is_none()));
    }
}
