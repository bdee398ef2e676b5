//! What must be true between any two calls, worked out from the workflows and the calls made.
//! It shares no code with the engine, and reads only the public views.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::ledger::Ledger;
use crate::limit::Limit;
use crate::order::{Contender, Order, Standing};
use crate::session::{Claim, Hold};
use crate::workflows::Workflow;

pub const RUNNER: &str = "runner";
pub const LEASE: (&str, u32) = ("20 minutes", 20);
const MINUTES_TO_STOP: u32 = 5;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Job {
    pub id: i64,
    pub run: i64,
    pub name: String,
    pub status: String,
    pub attempt: i32,
    labels: Vec<String>,
    batch: Option<i64>,
    allowed_failure: bool,
    pub cancel_requested: bool,
    waits_for: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Run {
    pub id: i64,
    pub status: String,
    pub sealed: bool,
    pub parent: Option<i64>,
    priority: i32,
    error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Views {
    pub runs: Vec<Run>,
    pub jobs: Vec<Job>,
    /// Each piece that holds a workspace or waits for it, with the workspace.
    locks: Vec<(i64, String)>,
}

pub fn has_ended(status: &str) -> bool {
    matches!(status, "success" | "failure" | "cancelled" | "skipped")
}

impl Job {
    fn awaits_child(&self) -> bool {
        self.waits_for.as_deref() == Some("child")
    }

    fn waits_for_lock(&self) -> bool {
        self.waits_for.as_deref() == Some("lock")
    }

    fn went_wrong(&self) -> bool {
        matches!(self.status.as_str(), "failure" | "cancelled") && !self.allowed_failure
    }
}

/// A live attempt. Times are minutes on the model's clock.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub hold: Hold,
    pub lease_until: Option<u32>,
    deadline: u32,
    acknowledged: bool,
}

#[derive(Default)]
pub struct Model {
    pub ledger: Ledger,
    /// As the last step left them.
    pub views: Views,
    pub attempts: BTreeMap<i64, Attempt>,
    /// Attempts that have ended, each with the result that its token reported, if any.
    pub spent: Vec<(Hold, Option<&'static str>)>,
    /// By run: a job, an attempt of it, and how that ended.
    pub results: Vec<(i64, (i64, i32, &'static str))>,
    /// GitLab runs in which a job went again or may do so with its child, which leaves those after it as they were.
    pub reopened: BTreeSet<i64>,
    order: Order,
    /// The pieces that wait for locks, each with its attempts so far, by the call in which they began to.
    lock_waiters: Vec<Vec<(i64, i32)>>,
    minute: u32,
}

impl Model {
    pub fn job(&self, id: i64) -> &Job {
        self.views.jobs.iter().find(|job| job.id == id).unwrap()
    }

    fn jobs_of(&self, run: i64) -> impl Iterator<Item = &Job> {
        self.views.jobs.iter().filter(move |job| job.run == run)
    }

    pub fn start(&mut self, hold: Hold, leased: bool) {
        let job = self.job(hold.job);
        assert_eq!((job.status.as_str(), job.attempt + 1), ("queued", hold.attempt), "{hold:?}");
        self.assert_needs_are_met(&hold);
        self.ledger.enter(&hold, RUNNER, self.ledger.epoch);
        let deadline = match self.ledger.workflows[&hold.run].dialect {
            "github" => self.minute + 360,
            "gitlab" => self.minute + 60,
            _ => u32::MAX,
        };
        let lease_until = leased.then_some(self.minute + LEASE.1);
        self.attempts
            .insert(hold.job, Attempt { hold, lease_until, deadline, acknowledged: false });
    }

    fn assert_needs_are_met(&self, hold: &Hold) {
        let workflow = &self.ledger.workflows[&hold.run];
        for (_, matrix, rule) in workflow.levels(&hold.name) {
            if workflow.dialect == "gitlab"
                && (rule.conditional || self.reopened.contains(&hold.run))
            {
                continue;
            }
            let call = matrix.rfind(" / ").map_or("", |end| &matrix[..end + 3]);
            let is_need = |job: &&Job| {
                rule.needs.iter().any(|need| {
                    workflow.levels(&job.name).any(|(_, other, _)| other == format!("{call}{need}"))
                })
            };
            for need in self.jobs_of(hold.run).filter(is_need) {
                let met = has_ended(&need.status) && (rule.conditional || !need.went_wrong());
                assert!(met, "{hold:?} started though it needs {need:?}");
            }
        }
    }

    /// The answer that a heartbeat must get.
    pub fn heartbeat(&mut self, job: i64) -> &'static str {
        let attempt = self.attempts.get_mut(&job).unwrap();
        attempt.acknowledged = true;
        attempt.lease_until = attempt.lease_until.map(|_| self.minute + LEASE.1);
        if self.job(job).cancel_requested { "cancel" } else { "continue" }
    }

    /// The answer that a release must get.
    pub fn release(&mut self, job: i64) -> bool {
        let Attempt { hold, acknowledged, .. } = self.attempts[&job].clone();
        if !acknowledged {
            self.end(job, None);
            self.ledger.forget(&hold);
        }
        !acknowledged
    }

    /// A claim gets only what waited for a runner or, by its id, for a slot. It gets something if
    /// a job that it allows waited for a runner.
    pub fn assert_waits_were_true(&self, claim: &Claim, holds: &[Hold]) {
        for job in holds.iter().map(|hold| self.job(hold.job)) {
            let wait = job.waits_for.as_deref();
            assert!(
                wait == Some("runner") || claim.job.is_some() && wait == Some("slot"),
                "{job:?}"
            );
        }
        if holds.is_empty() && self.ledger.has_room(&Limit::Runner(RUNNER.to_owned())) {
            let on_offer = self.views.jobs.iter().find(|job| {
                job.waits_for.as_deref() == Some("runner")
                    && claim.allows(&self.ledger.workflows[&job.run], job.id, &job.labels)
            });
            assert_eq!(on_offer, None, "{claim:?} got nothing");
        }
    }

    pub fn end(&mut self, job: i64, reported: Option<&'static str>) {
        let Attempt { hold, .. } = self.attempts.remove(&job).unwrap();
        self.ledger.strike(job);
        self.results.extend(reported.map(|result| (hold.run, (job, hold.attempt, result))));
        self.spent.push((hold, reported));
    }

    pub fn start_child(&mut self, job: i64, run: i64, child: Workflow) {
        let Attempt { hold, .. } = self.attempts.remove(&job).unwrap();
        self.ledger.strike(job);
        self.ledger.workflows.insert(run, child);
        self.reopened.insert(hold.run);
    }

    /// Whether the run has a parent or a child that is still stored.
    pub fn has_relative(&self, run: i64) -> bool {
        let parent_run = |child: &Run| {
            self.views.jobs.iter().find(|job| Some(job.id) == child.parent).map(|job| job.run)
        };
        let mut links =
            self.views.runs.iter().filter_map(|child| Some([child.id, parent_run(child)?]));
        links.any(|link| link.contains(&run))
    }

    /// Ends the attempts that a sweep must end after so many minutes.
    pub fn pass(&mut self, minutes: u32) {
        self.minute += minutes;
        for (job, Attempt { hold, lease_until, deadline, acknowledged }) in self.attempts.clone() {
            let lease_until = lease_until.unwrap_or(u32::MAX);
            if lease_until.min(deadline) > self.minute {
                continue;
            } else if self.job(job).cancel_requested {
                self.results.push((hold.run, (job, hold.attempt, "cancelled")));
            } else if acknowledged && lease_until < deadline {
                self.results.push((hold.run, (job, hold.attempt, "failure")));
            }
            self.end(job, None);
        }
    }

    pub fn priority(&self, run: i64) -> i32 {
        self.views.runs.iter().find(|it| it.id == run).unwrap().priority
    }

    /// The most urgent job that the claim could have had. Where the order within a group or between
    /// batches decides, the model does not know, and names none.
    pub fn passed_over(&self, claim: &Claim) -> Option<&Job> {
        let seats = |job: &Job| self.ledger.seats_of(job.run, &job.name, job.batch);
        let available = self.views.jobs.iter().filter(|job| {
            let workflow = &self.ledger.workflows[&job.run];
            let others = || self.views.jobs.iter().filter(|other| other.id != job.id);
            let has_seat = |seat: &crate::workflows::Seat| {
                let takers = self.ledger.takers(&seat.pool);
                let wants = |other: &Job| {
                    !has_ended(&other.status)
                        && seats(other).iter().any(|s| s.pool == seat.pool && s.taker != seat.taker)
                };
                takers.contains(seat.taker.as_str())
                    || match seat.pool.split(' ').next() {
                        Some("matrix") => takers.len() < seat.size,
                        Some("group") => !others().any(wants),
                        _ => false,
                    }
            };
            job.status == "queued"
                && !job.waits_for_lock()
                && !self.attempts.contains_key(&job.id)
                && claim.allows(workflow, job.id, &job.labels)
                && Limit::all_over(&workflow.project, &job.labels, RUNNER)
                    .iter()
                    .all(|it| self.ledger.has_room(it))
                && !others().any(|other| other.batch.is_some() && other.batch == job.batch)
                && seats(job).iter().all(has_seat)
        });
        available.max_by_key(|job| self.priority(job.run))
    }

    /// Takes in the views after a step, and holds them against the model.
    pub fn observe(&mut self, views: Views) {
        self.views = views;
        let running =
            self.views.jobs.iter().filter(|job| job.status == "running" && !job.awaits_child());
        let held = self.attempts.values().map(|attempt| (attempt.hold.job, attempt.hold.attempt));
        assert_eq!(
            Vec::from_iter(running.clone().map(|job| (job.id, job.attempt))),
            Vec::from_iter(held),
            "the running jobs are not those that runners hold"
        );
        for job in running.filter(|job| job.cancel_requested) {
            let attempt = self.attempts.get_mut(&job.id).unwrap();
            attempt.deadline = attempt.deadline.min(self.minute + MINUTES_TO_STOP);
        }
        self.views.runs.iter().for_each(|run| self.assert_run_is_coherent(run));
        for job in &self.views.jobs {
            let waits = !has_ended(&job.status) && (job.status != "running" || job.awaits_child());
            assert_eq!(job.waits_for.is_some(), waits, "{job:?}");
        }
        let contenders = self.views.jobs.iter().filter_map(|job| self.contender(job)).collect();
        self.order.observe(contenders);
        self.assert_locks_go_in_order();

        let stored = |run: &i64| self.views.runs.iter().any(|stored| stored.id == *run);
        self.results.retain(|(run, _)| stored(run));
        self.spent.retain(|(hold, _)| stored(&hold.run));
    }

    /// A piece waits only if another wants one of its workspaces. It gets them only when no rival
    /// holds one, and none that began to wait before it still does.
    fn assert_locks_go_in_order(&mut self) {
        let rivals = |job: i64| {
            let place = |job: i64| &self.ledger.workflows[&self.job(job).run].project;
            let own =
                Vec::from_iter(self.views.locks.iter().filter(|it| it.0 == job).map(|it| &it.1));
            let others = self.views.locks.iter().filter(|it| it.0 != job && own.contains(&&it.1));
            Vec::from_iter(others.map(|it| self.job(it.0)).filter(|it| place(it.id) == place(job)))
        };
        let since =
            |job: &Job| self.lock_waiters.iter().position(|it| it.contains(&(job.id, job.attempt)));
        for job in self.views.locks.iter().map(|it| self.job(it.0)) {
            let rivals = rivals(job.id);
            if job.waits_for_lock() {
                assert!(!rivals.is_empty(), "{job:?} waits for nobody");
                continue;
            }
            for rival in rivals {
                assert!(rival.waits_for_lock(), "{job:?} and {rival:?} hold one workspace");
                let is_older =
                    since(rival).is_some_and(|its| since(job).is_some_and(|own| its < own));
                assert!(!is_older, "{job:?} overtook {rival:?}");
            }
        }
        let waiting = self.views.jobs.iter().filter(|job| job.waits_for_lock());
        let mut new = BTreeSet::from_iter(waiting.map(|job| (job.id, job.attempt)));
        self.lock_waiters.iter_mut().for_each(|waiters| waiters.retain(|it| new.remove(it)));
        self.lock_waiters.push(Vec::from_iter(new));
        self.lock_waiters.retain(|waiters| !waiters.is_empty());
    }

    fn contender(&self, job: &Job) -> Option<Contender> {
        let standing = match (job.status.as_str(), job.waits_for.as_deref()) {
            ("queued", Some("group")) => Standing::Ready,
            ("queued" | "running", _) => Standing::Holds,
            ("blocked", _) if !self.ledger.is_held(job.run) => Standing::Early,
            _ => return None,
        };
        Contender::new(&self.ledger.workflows[&job.run], job.run, job.id, &job.name, standing)
    }

    fn assert_run_is_coherent(&self, run: &Run) {
        let workflow = &self.ledger.workflows[&run.id];
        if has_ended(&run.status) {
            for job in self.jobs_of(run.id) {
                assert!(has_ended(&job.status) || job.status == "manual", "{run:?} left {job:?}");
                assert!(run.status != "success" || !job.went_wrong(), "{run:?} hides {job:?}");
            }
            let went_wrong = run.error.is_some() || self.jobs_of(run.id).any(Job::went_wrong);
            assert!(run.status != "failure" || went_wrong, "{run:?} failed for no reason");
            let may_skip =
                run.status != "success" || workflow.rules.values().any(|rule| rule.conditional);
            let skipped = self.jobs_of(run.id).find(|job| job.status == "skipped" && !may_skip);
            assert_eq!(skipped, None, "it was skipped for no reason");
            return;
        }
        if self.ledger.is_held(run.id) {
            let moved =
                self.jobs_of(run.id).find(|job| !["blocked", "cancelled"].contains(&&*job.status));
            return assert_eq!((&*run.status, moved), ("manual", None), "{run:?} is held");
        }
        let can_move = |job: &Job| {
            let delayed = || workflow.levels(&job.name).any(|(.., rule)| rule.delayed);
            !has_ended(&job.status) && (job.status != "blocked" || delayed())
        };
        let shares =
            workflow.group.is_some() || workflow.rules.values().any(|rule| rule.group.is_some());
        let mut movers = self.views.jobs.iter().filter(|job| job.run == run.id || shares);
        assert!(!run.sealed || movers.any(can_move), "{run:?} hangs");
    }
}
