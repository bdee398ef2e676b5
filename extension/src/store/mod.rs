//! The engine's store: one named query for each thing that it asks.
//!
//! Locks are taken in this order: a project's row, its lock, runs by id, tickets, attempts, and then
//! those of `fleet`. A run with groups or locks is only ever locked under its project's lock, so
//! the holder of that lock may take such runs at any point. Claims wait for none of these.

mod groups;
pub mod label_sets;
pub mod projects;
mod rows;
pub mod tickets;
pub mod workspaces;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use legwork_core::engine::state::*;
use legwork_core::engine::store::{Changes, Offer, Store};
use legwork_core::engine::{Child, Engine, News, Successor};
use legwork_core::error::Result;
use legwork_core::front_end::WorkspaceResult;
use legwork_core::stored::{Labels, Wait, WorkspaceId};

use crate::feed;
use crate::pg::{self, Columns, give, one_or_many, query};
use crate::refusal::OrRaise;
use crate::token::Token;
use groups::Groups;
use rows::LinksOfNode;

/// Each engine needs a new one.
#[derive(Default)]
pub struct Tables {
    groups: RefCell<Groups>,
}

/// Runs one call of the engine, and writes what follows from it.
pub fn with_engine<T>(call: impl FnOnce(&mut Engine) -> Result<T>) -> T {
    let tables = Tables::default();
    let mut engine = Engine::new(&tables, pg::interrupt);
    let value = call(&mut engine).or_raise();
    engine.commit().or_raise();
    value
}

pub fn lock_project(project: ProjectId) {
    query!("runs/lock_project").run(&[&project]);
}

struct RunOfToken {
    id: RunId,
    project: ProjectId,
    uses_groups: bool,
}
pg::columns!(RunOfToken { id, project, uses_groups });

/// A token, with the runner that must hold it, if any.
pub type Held<'a> = (&'a Token<'a>, Option<&'a str>);

pub fn give_held((token, runner): &Held, wanted: &mut pg::Wanted) {
    give!(wanted; run: token.run, job: token.job, token: token.text, runner: *runner);
}

/// Locks the runs in which these tokens hold attempts, so a made-up token locks nothing.
pub fn lock_runs_of(tokens: &[Held]) -> Vec<Run> {
    if let [only] = tokens {
        let feed_position = feed::position();
        let runs = query!("runs/lock_for_token").exchange(|wanted| {
            give!(wanted; feed_position: feed_position);
            give_held(only, wanted);
        });
        if !runs.is_empty() {
            return runs;
        }
    }
    let runs: Vec<RunOfToken> = query!("runs/of_tokens").exchange_many(tokens, give_held);
    let projects = runs.iter().filter(|run| run.uses_groups).map(|run| run.project);
    projects.collect::<BTreeSet<_>>().into_iter().for_each(lock_project);
    lock_under_projects(runs.iter().map(|run| run.id).collect())
}

/// Like `lock_runs_of`, but it passes over the runs that it would have to wait for, and gives their ids.
pub fn try_lock_runs_of(tokens: &[Held]) -> (Vec<Run>, BTreeSet<RunId>) {
    let runs: Vec<RunOfToken> = query!("runs/of_tokens").exchange_many(tokens, give_held);
    let free = |lock: &pg::Query, ids: Vec<i64>| -> BTreeSet<i64> {
        if ids.is_empty() { BTreeSet::new() } else { lock.column(&[&ids]).into_iter().collect() }
    };
    let projects = runs.iter().filter(|run| run.uses_groups).map(|run| run.project);
    let projects = free(query!("runs/try_lock_projects"), projects.collect());
    let ids = runs.iter().filter(|run| !run.uses_groups || projects.contains(&run.project));
    let ids = free(query!("runs/try_lock"), ids.map(|run| run.id).collect());
    let busy = runs.iter().map(|run| run.id).filter(|id| !ids.contains(id)).collect();
    (lock_under_projects(ids.into_iter().collect()), busy)
}

/// The projects of those that use groups must be locked.
fn lock_under_projects(runs: Vec<RunId>) -> Vec<Run> {
    if runs.is_empty() {
        return Vec::new();
    }
    query!("runs/lock").load(&[&runs, &feed::position(), &true])
}

pub fn save_batch(batch: &Batch) {
    query!("batches/save").write(|wanted| {
        give!(wanted; workspaces: batch.load.as_ref().map_or(0, |load| load.workspaces as i32));
        batch.give(wanted);
    });
}

fn give_job(job: &Job, wanted: &mut pg::Wanted) {
    give!(wanted; delayed_until: job.delayed_until());
    job.give(wanted);
}

/// A damaged scope holds nothing that its nodes do not, so it is counted again from them.
fn with_sound_scopes(mut jobs: Vec<Job>) -> Vec<Job> {
    for job in jobs.iter_mut().filter(|job| job.scope.is_some_and(|scope| scope.text == CONTEXT)) {
        job.scope = query!("jobs/recount_scope").load(&[&job.run, &job.id]).pop();
    }
    jobs
}

impl Store for Tables {
    fn now(&self) -> Time {
        pg::now()
    }

    fn lock_runs(&self, ids: &[RunId]) -> Vec<Run> {
        let feed_position = feed::position();
        let lock = |projects_locked: bool| {
            query!("runs/lock").load::<Run>(&[&ids, &feed_position, &projects_locked])
        };
        // Most calls name one run that uses no groups, and need only this statement.
        let mut runs = if ids.len() == 1 { lock(false) } else { Vec::new() };
        if runs.is_empty() {
            query!("runs/projects_with_groups").column(&[&ids]).into_iter().for_each(lock_project);
            runs = lock(true);
        }
        runs
    }

    fn nodes(&self, keys: &[NodeKey]) -> Vec<Node> {
        one_or_many!("nodes/load")
            .exchange(keys, |&(run, id), wanted| give!(wanted; run: run, id: id))
    }

    fn links(&self, keys: &[NodeKey]) -> Vec<(NodeKey, Links)> {
        let found = one_or_many!("nodes/links")
            .exchange(keys, |&(run, id), wanted| give!(wanted; run: run, id: id));
        found.into_iter().map(|LinksOfNode { run, id, links }| ((run, id), links)).collect()
    }

    fn outputs(&self, run: RunId, ids: &[NodeId]) -> Vec<(NodeId, String)> {
        query!("nodes/outputs").rows(&[&run, &ids], |row| (row.next(), row.next()))
    }

    fn jobs(&self, ids: &[JobId]) -> Vec<Job> {
        with_sound_scopes(query!("jobs/load").load(&[&ids]))
    }

    fn legs(&self, run: RunId, nodes: &[NodeId]) -> Vec<Job> {
        with_sound_scopes(query!("jobs/legs").load(&[&run, &nodes]))
    }

    fn text(&self, run: RunId, id: TextId) -> Option<String> {
        query!("runs/text").value(&[&run, &id])
    }

    fn batch(&self, id: BatchId) -> Option<Batch> {
        query!("batches/load").load(&[&id]).pop()
    }

    fn open_batches(&self, run: RunId) -> Vec<Batch> {
        query!("batches/open").load(&[&run])
    }

    fn running(&self, run: RunId) -> Vec<JobId> {
        // With its offers locked, no claim can add to the answer.
        query!("tickets/lock_offers").run(&[&run]);
        query!("attempts/running").column(&[&run])
    }

    fn timed_jobs(&self, run: &Run, now: Time) -> Vec<(JobId, Wait, Time)> {
        let manual = run.has_manual && run.rules.approval_limit.is_some();
        let mut jobs = query!("jobs/timed")
            .rows(&[&run.id, &now, &manual, &run.rules.queue_limit.is_some()], |row| {
                (row.next(), row.next(), row.next())
            });
        jobs.sort_by_key(|(id, ..)| *id);
        jobs
    }

    fn oldest_offer(&self, (run, node): NodeKey, old_enough: Time) -> Option<Time> {
        query!("tickets/oldest_offer").value(&[&run, &node, &old_enough]).flatten()
    }

    fn any_throttled(&self, (run, node): NodeKey) -> bool {
        query!("tickets/any_throttled").is_true(&[&run, &node])
    }

    fn can_move(&self, run: RunId) -> bool {
        query!("runs/can_move").is_true(&[&run])
    }

    fn new_job_ids(
        &self,
        count: usize,
        run: RunId,
        hashes: &[i64],
    ) -> (Vec<JobId>, Option<Vec<i32>>) {
        let read = |row: &mut pg::Row| (row.next(), row.next());
        query!("jobs/new_ids").first(&[&(count as i32), &run, &hashes], read).unwrap_or_default()
    }

    fn new_batch_ids(&self, count: usize) -> Vec<BatchId> {
        query!("batches/new_ids").column(&[&(count as i32)])
    }

    fn label_set(&self, labels: &[String]) -> LabelSet {
        label_sets::intern(&Labels::new(labels))
    }

    fn set_branch(&self, run: RunId, branch: Option<&str>) {
        query!("runs/set_branch").run(&[&run, &branch]);
    }

    fn find_successor(
        &self,
        run: &Run,
        replaces: &dyn Fn(&Successor) -> bool,
    ) -> Option<Successor> {
        let mut found = None;
        query!("runs/successors").visit(&[&run.project_name, &run.id], |later| {
            found = Some(later).filter(replaces);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    fn throttle(&self, tickets: &[(Ticket, Slots)]) {
        tickets::throttle(tickets);
    }

    fn offer(&self, offers: &[Offer]) {
        tickets::offer(offers);
    }

    fn pop_throttled(&self, counts: BTreeMap<NodeKey, i32>) -> Vec<Ticket> {
        tickets::pop_throttled(counts)
    }

    fn offer_mixed(&self, run: &Run, node: NodeId, free: i32) {
        tickets::offer_mixed(run, node, free);
    }

    fn withdraw(&self, ticket: Ticket, stop_by: Time) -> Found {
        tickets::withdraw(ticket, stop_by)
    }

    fn retract_mixed(&self, (run, node): NodeKey) {
        query!("tickets/retract_mixed").run(&[&run, &node]);
    }

    fn group_waiters(&self, project: ProjectId, group: &str, limit: u32) -> Vec<(RunId, JobId)> {
        self.groups.borrow_mut().first(project, group, limit as usize)
    }

    fn join_group(&self, project: ProjectId, group: &str, job: &Job) {
        self.groups.borrow_mut().join(project, group, job);
    }

    fn leave_groups(&self, job: &Job) -> Left {
        self.groups.borrow_mut().leave(job)
    }

    fn group_holders(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))> {
        self.groups.borrow_mut().holders_for(run)
    }

    fn save_upcoming(&self, upcoming: &[Upcoming]) {
        query!("upcoming/save").write_many(upcoming, |row, wanted| row.give(wanted));
    }

    fn remove_upcoming(&self, jobs: &[JobId]) -> Vec<(ProjectId, String)> {
        query!("upcoming/remove").rows(&[&jobs], |row| (row.next(), row.next()))
    }

    fn first_upcoming(
        &self,
        project: ProjectId,
        group: &str,
        only_ready: bool,
    ) -> Option<Upcoming> {
        query!("upcoming/first").load(&[&project, &group, &only_ready]).pop()
    }

    fn upcoming_waits(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))> {
        query!("upcoming/waits").rows(&[&run], |row| (row.next(), (row.next(), row.next())))
    }

    fn ask_for_locks(&self, project: ProjectId, job: &Job, workspaces: &[WorkspaceId]) -> bool {
        query!("locks/ask").is_true(&[&project, &job.run, &job.id, &workspaces])
    }

    fn leave_locks(&self, run: RunId, job: Option<JobId>) -> Vec<(RunId, JobId)> {
        workspaces::leave_locks(run, job)
    }

    fn waits_for_lock(&self, run: RunId) -> bool {
        query!("locks/any_awaited").is_true(&[&run])
    }

    fn save_results(&self, job: &Job, results: &[WorkspaceResult]) {
        query!("results/save").write_many(results, |result, wanted| {
            give!(wanted; run: job.run, job: job.id);
            result.give(wanted);
        });
    }

    fn done_workspaces(&self, job: JobId) -> Vec<WorkspaceId> {
        workspaces::done(job)
    }

    fn failed_workspaces(&self, job: JobId) -> Vec<String> {
        workspaces::failed(job)
    }

    fn forget_results(&self, job: JobId, keep_done: bool) {
        query!("results/forget").run(&[&job, &keep_done]);
    }

    fn parent_of(&self, run: RunId) -> Option<Child> {
        query!("children/parent_of").load(&[&run]).pop()
    }

    fn child_of(&self, run: RunId, job: JobId, token: &str) -> Option<Child> {
        query!("children/of_attempt").load(&[&run, &job, &token]).pop()
    }

    fn children(&self, run: RunId) -> Vec<Child> {
        query!("children/of_run").load(&[&run])
    }

    fn run_status(&self, run: RunId) -> Option<Status> {
        query!("children/status").value(&[&run])
    }

    fn is_stuck(&self, child: &Child) -> bool {
        query!("children/is_stuck").is_true(&[&child.run, &child.parent_run])
    }

    fn leave_news(&self, news: News) {
        query!("children/leave_news").write(|wanted| news.give(wanted));
    }

    fn save(&self, changes: &Changes) {
        for PastAttempt { job, ending, run_attempt } in changes.past_attempts {
            query!("jobs/keep_past_attempt").write(|wanted| {
                give!(wanted; status: *ending, run_attempt: *run_attempt);
                job.give(wanted);
            });
        }
        for job in changes.removed_jobs {
            query!("jobs/remove").run(&[job]);
        }
        for (run, node) in changes.removed_nodes {
            query!("nodes/remove").run(&[run, node]);
        }
        for (run, id, text) in &changes.texts {
            query!("runs/save_text").run(&[run, id, text]);
        }
        query!("nodes/insert").write_many(&changes.new_nodes, |(node, links), wanted| {
            node.give(wanted);
            links.give(wanted);
        });
        one_or_many!("nodes/update").write(&changes.nodes, |node, wanted| node.give(wanted));
        for ((run, node), links) in &changes.links {
            query!("nodes/update_dependents").run(&[run, node, &links.dependents]);
        }
        for ((run, node), outputs) in &changes.node_outputs {
            query!("nodes/update_outputs").run(&[run, node, outputs]);
        }
        for jobs in pg::light_chunks(&changes.new_jobs, |(_, listing)| listing.bytes()) {
            query!("jobs/insert").write_many(jobs, |(job, listing), wanted| {
                give_job(job, wanted);
                listing.give(wanted);
            });
        }
        let outputs = |job: &&Job| job.outputs.as_deref().map_or(0, str::len);
        for jobs in pg::light_chunks(&changes.jobs, outputs) {
            one_or_many!("jobs/update").write(jobs, |job, wanted| give_job(job, wanted));
        }
        changes.batches.iter().copied().for_each(save_batch);
        one_or_many!("runs/update").write(&changes.runs, |run, wanted| run.give(wanted));
        let entry = |&(event, run): &(&Event, &Run)| feed::Entry {
            event: event.clone(),
            project: run.project,
            position: run.feed_position,
        };
        feed::append(pg::now(), &Vec::from_iter(changes.events.iter().map(entry)));
    }
}
