//! What the extension's functions do around the engine, for the store in memory.

use std::rc::Rc;

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::engine::state::*;
use legwork_core::engine::store::Store;
use legwork_core::engine::{Child, Ended, Engine, Next, Report, Tried, claim_mixed_slot};
use legwork_core::error::{Kind, Result};
use legwork_core::front_end::Subject;
use legwork_core::stored::{self, Follow, Labels};
use serde_json::Value;

use crate::store::{Memory, Queued, Running};

/// A job as its runner knows it.
#[derive(Clone, Debug)]
pub struct Claimed {
    pub run: RunId,
    pub key: String,
    pub name: String,
    pub attempt: Attempt,
    /// The workspaces that it locks.
    pub locked: Vec<String>,
}

impl Memory {
    /// One transaction, which a refusal rolls back.
    pub fn try_call<T>(&self, call: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        let before = self.0.borrow().clone();
        self.run_engine(call).inspect_err(|error| {
            assert_ne!(error.kind, Kind::Damaged, "{error}");
            self.0.replace(before);
        })
    }

    fn run_engine<T>(&self, call: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        let mut engine = Engine::new(self, || {});
        let value = call(&mut engine)?;
        engine.commit().map(|()| value)
    }

    pub fn submit(
        &self,
        dialect: &str,
        workflow: &str,
        context: &Value,
        sealed: bool,
        approval: Option<Approval>,
    ) -> Result<RunId> {
        let (dialect, budget) = (dialect.parse::<Dialect>()?, Budget::default());
        let context = if context.is_null() { "{}".to_owned() } else { context.to_string() };
        let mut context = dialect.context(&context, &budget)?;
        let plan = dialect.plan(workflow, &mut context, &budget)?;
        let rules = Rc::new(plan.rules.clone());
        let run = Run { rules, sealed, approval, ..self.new_run(dialect) };
        let (id, older) =
            (run.id, if run.is_held() { Vec::new() } else { self.superseded_by(&run) });
        self.0.borrow_mut().runs.insert(id, run.clone());
        self.run_engine(|engine| {
            older.iter().try_for_each(|&older| engine.supersede(older, id))?;
            engine.submit(run, plan, &context).map(|()| id)
        })
    }

    /// For a trigger job that is running. A child that is not nested is of the other of two projects.
    pub fn start_child(
        &self,
        Claimed { run: parent_run, attempt, .. }: &Claimed,
        workflow: &str,
        context: &Value,
        is_nested: bool,
        follow: Follow,
    ) -> Result<RunId> {
        let budget = Budget::default();
        let mut context = Dialect::Gitlab.context(&context.to_string(), &budget)?;
        let source = if is_nested { "parent_pipeline" } else { "pipeline" };
        context
            .values
            .insert("predefined".into(), serde_json::json!({"CI_PIPELINE_SOURCE": source}));
        let plan = Dialect::Gitlab.plan(workflow, &mut context, &budget)?;
        let of_parent = self.0.borrow().runs[parent_run].project;
        let (project, job) = (if is_nested { of_parent } else { 3 - of_parent }, attempt.job);
        let rules = Rc::new(plan.rules.clone());
        let run = Run { rules, project, parent: Some(job), ..self.new_run(Dialect::Gitlab) };
        let (id, older, token) = (run.id, self.superseded_by(&run), attempt.token.clone());
        let child =
            Child { run: id, project, parent_run: *parent_run, job, token, is_nested, follow };
        self.try_call(|engine| {
            self.0.borrow_mut().runs.insert(id, run.clone());
            self.0.borrow_mut().children.insert(id, child.clone());
            let running = self.0.borrow_mut().attempts.remove(&job).unwrap();
            engine.lock(&[*parent_run]);
            engine.hand_over_to_child(&running.attempt, &child)?;
            older.iter().try_for_each(|&older| engine.supersede(older, id))?;
            engine.submit(run, plan, &context).map(|()| id)
        })
    }

    pub fn superseded_by(&self, run: &Run) -> Vec<RunId> {
        let is_superseded = |older: &&Run| {
            let branches = older.rules.branch.as_ref().zip(run.rules.branch.as_ref());
            !older.is_held()
                && older.project == run.project
                && branches.is_some_and(|(old, new)| {
                    !new.only_yields
                        && old.name == new.name
                        && (old.commit.is_none() || old.commit != new.commit)
                })
        };
        let tables = self.0.borrow();
        tables
            .runs
            .range(..run.id)
            .map(|(_, it)| it)
            .filter(is_superseded)
            .map(|it| it.id)
            .collect()
    }

    fn new_run(&self, dialect: Dialect) -> Run {
        let ids = self.new_job_ids(2, 0, &[]).0;
        Run {
            id: ids[0],
            project: 1,
            dialect: dialect.as_str().to_owned(),
            format: stored::FORMAT,
            priority: 0,
            rules: Rc::default(),
            approval: None,
            root: ids[1],
            created_at: self.now(),
            feed_position: 0,
            status: Status::Queued,
            error: None,
            attempt: 1,
            sealed: true,
            next_node: 0,
            next_text: FILES + 1,
            last_place: 0.0,
            project_name: "acme/web".to_owned(),
            jobs: 0,
            output_bytes: 0,
            has_manual: false,
            has_batches: false,
            forecast_fresh: false,
            started_at: None,
            finished_at: None,
            review_at: None,
            oldest_offer: None,
            parent: None,
        }
    }

    /// Takes the earliest offer of the oldest run. With no `labels`, the runner has them all.
    pub fn claim(&self, labels: Option<&Labels>, lease: Option<f64>) -> Option<Claimed> {
        let tables = self.0.borrow();
        let covers = |ticket: &Ticket| {
            let needed = tables.label_sets.get(&ticket.label_set);
            needed.is_some_and(|needed| labels.is_none_or(|labels| labels.covers(needed)))
        };
        let offers = tables.queue.values().filter(|it| it.offered_at.is_some()).map(|it| it.ticket);
        let ticket = offers
            .filter(covers)
            .min_by(|a, b| a.run.cmp(&b.run).then(a.place.total_cmp(&b.place)))?;
        drop(tables);
        assert!(self.take_ticket(ticket.job), "{ticket:?} is on offer, and its node has no slot");
        Some(self.start(ticket.job, lease, None))
    }

    /// A throttled leg gets a slot if one is free, or if another leg on offer can give up its own.
    fn take_ticket(&self, job: JobId) -> bool {
        let Queued { ticket, offered_at } = self.0.borrow().queue[&job];
        let node = (ticket.run, ticket.node);
        let slots = self.0.borrow().nodes[&node].slots;
        let take = || self.0.borrow_mut().queue.remove(&job).is_some();
        match slots {
            _ if ticket.label_set == RESERVED => take(),
            Slots::Mixed => claim_mixed_slot(self, node, take) == Some(true),
            _ if offered_at.is_some() => take(),
            Slots::Pooled => {
                let queue = self.0.borrow().queue_of(node);
                let Some(last) = queue.iter().rfind(|it| it.offered_at.is_some()) else {
                    return false;
                };
                self.0
                    .borrow_mut()
                    .queue
                    .insert(last.ticket.job, Queued { offered_at: None, ..*last });
                take()
            }
            _ => false,
        }
    }

    fn start(&self, id: JobId, lease: Option<f64>, batch: Option<BatchId>) -> Claimed {
        let now = self.now();
        let tables = &mut *self.0.borrow_mut();
        let job = tables.jobs[&id].clone();
        let (node, listing) =
            (tables.nodes[&(job.run, job.node.unwrap())].clone(), tables.listings[&id].clone());
        let batch = batch.or(job.batch).or_else(|| {
            let batch = job.policy.pack.as_ref().map(|_| tables.new_id())?;
            tables.batches.insert(batch, Batch::new(batch, (node.run, node.id), None));
            Some(batch)
        });
        let attempt = Attempt {
            job: id,
            number: job.attempt + 1,
            token: tables.new_id().to_string(),
            runner: "runner".to_owned(),
            batch,
            acknowledged: false,
            feed_position: 0,
            lease,
            started_at: now,
            lease_until: lease.map(|lease| now.after(lease)),
            deadline: job.policy.timeout.map(|timeout| now.after(timeout)),
            damage: None,
        };
        let earlier =
            tables.attempts.insert(id, Running { attempt: attempt.clone(), told_to_stop: false });
        assert!(earlier.is_none(), "job {id} was handed out twice");

        let text = |id| &*tables.texts[&(job.run, id)];
        let (scope, definition) = (text(node.scope_text), text(node.definition.unwrap()));
        let results = tables.results.iter().filter(|it| it.0 == job.run).map(|it| it.2.clone());
        let results = Vec::from_iter(results);
        let subject = Subject {
            key: &node.key,
            scope,
            definition,
            results: Some(&results),
            ..Subject::default()
        };
        let front_end = tables.dialect(job.run).open(text(CONTEXT).to_owned());
        let payload = front_end.payload(subject, &listing.data, listing.matrix.as_deref()).unwrap();
        let locked = crate::workflows::locked(&serde_json::from_str(&payload).unwrap());
        Claimed { run: job.run, key: node.key, name: listing.name.clone(), attempt, locked }
    }

    pub fn is_running(&self, Claimed { attempt, .. }: &Claimed) -> bool {
        self.0
            .borrow()
            .attempts
            .get(&attempt.job)
            .is_some_and(|it| it.attempt.token == attempt.token)
    }

    /// For a job that is running. Returns whether it was told to stop.
    pub fn heartbeat(&self, claimed: &Claimed) -> bool {
        let now = self.now();
        let mut tables = self.0.borrow_mut();
        let Running { attempt, told_to_stop } =
            tables.attempts.get_mut(&claimed.attempt.job).unwrap();
        (attempt.acknowledged, attempt.lease_until) = (true, attempt.lease.map(|it| now.after(it)));
        *told_to_stop
    }

    /// For jobs that are running.
    pub fn complete(&self, reports: Vec<(&Claimed, Report)>) {
        let runs = Vec::from_iter(reports.iter().map(|(claimed, _)| claimed.run));
        let end = |(claimed, report): (&Claimed, Report)| {
            let running = self.0.borrow_mut().attempts.remove(&claimed.attempt.job).unwrap();
            Ended { attempt: running.attempt, report: Some(report) }
        };
        let ended = reports.into_iter().map(end).collect();
        self.run_engine(|engine| {
            engine.lock(&runs);
            engine.end_attempts(ended)
        })
        .unwrap();
    }

    /// For a job that is running and has had no heartbeat.
    pub fn release(&self, claimed: &Claimed) {
        let running = self.0.borrow_mut().attempts.remove(&claimed.attempt.job).unwrap();
        self.run_engine(|engine| engine.release(&running.attempt)).unwrap();
    }

    /// For a job that was completed in a batch. Gives the job that was started, if one was.
    pub fn next_in_batch(&self, last: &Claimed) -> (Next, Option<Claimed>) {
        let (batch, mut started) = (last.attempt.batch.unwrap(), None);
        let next = self.run_engine(|engine| {
            match engine.next_in_batch(last.run, batch, last.attempt.job)? {
                Next::Start(wanted) => {
                    let Batch { reserved, lease, .. } = *wanted;
                    let jobs = if wanted.is_packed() {
                        self.legs_like(last.attempt.job)
                    } else {
                        Vec::from_iter(reserved)
                    };
                    let job = jobs.into_iter().find(|&job| self.take_ticket(job));
                    started = job.map(|job| self.start(job, lease, Some(batch)));
                    engine.tried_next(
                        &wanted,
                        started.as_ref().map_or(Tried::Nothing, |_| Tried::Started),
                    )
                }
                next => Ok(next),
            }
        });
        (next.unwrap(), started)
    }

    /// The queued legs that may be packed with this one, those on offer first.
    fn legs_like(&self, last: JobId) -> Vec<JobId> {
        let tables = self.0.borrow();
        let Some(last) = tables.jobs.get(&last) else { return Vec::new() };
        let mut queue = tables.queue_of((last.run, last.node.unwrap()));
        queue.sort_by_key(|it| it.offered_at.is_none());
        let legs = queue.iter().map(|it| &tables.jobs[&it.ticket.job]);
        let is_alike =
            |leg: &&Job| leg.label_set == last.label_set && leg.policy.pack == last.policy.pack;
        legs.filter(is_alike).map(|leg| leg.id).collect()
    }

    /// Moves the clock on, and sweeps.
    pub fn pass(&self, seconds: i64) {
        self.0.borrow_mut().clock += seconds * 1_000_000;
        let now = self.now();
        let is_due = |time: Option<Time>| time.is_some_and(|time| time <= now);
        let mut tables = self.0.borrow_mut();
        let ran_out = |_: &JobId, it: &mut Running| {
            is_due(it.attempt.lease_until) || is_due(it.attempt.deadline)
        };
        let ended = tables.attempts.extract_if(.., ran_out);
        let ended =
            Vec::from_iter(ended.map(|(_, it)| Ended { attempt: it.attempt, report: None }));
        let reviews = Vec::from_iter(
            tables.runs.values().filter(|run| is_due(run.review_at)).map(|run| run.id),
        );
        let mut runs = reviews.clone();
        runs.extend(ended.iter().map(|it| tables.jobs[&it.attempt.job].run));
        let news = std::mem::take(&mut tables.news);
        drop(tables);
        self.run_engine(|engine| {
            engine.lock(&runs);
            engine.end_attempts(ended)?;
            news.into_iter().for_each(|news| engine.hear(news));
            reviews.iter().try_for_each(|&run| engine.review(run).map(drop))
        })
        .unwrap();
    }
}
