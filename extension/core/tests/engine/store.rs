//! A `Store` in memory, for one call at a time. It has no locks, events, project caps or fair share.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::rc::Rc;

use legwork_core::dialect::Dialect;
use legwork_core::engine::state::*;
use legwork_core::engine::store::{Changes, Offer, Store};
use legwork_core::engine::{Child, News, Successor};
use legwork_core::front_end::{Ending, WorkspaceResult};
use legwork_core::stored::{self, Labels, Role, StateColumns, Wait, WorkspaceId};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Default)]
pub struct Memory(pub RefCell<Tables>);

#[derive(Clone, Default)]
pub struct Tables {
    /// In microseconds.
    pub clock: i64,
    pub last_id: i64,
    pub runs: BTreeMap<RunId, Run>,
    pub texts: BTreeMap<(RunId, TextId), Rc<str>>,
    pub nodes: BTreeMap<NodeKey, Node>,
    pub links: BTreeMap<NodeKey, Links>,
    pub outputs: BTreeMap<NodeKey, String>,
    pub jobs: BTreeMap<JobId, Job>,
    pub listings: BTreeMap<JobId, Rc<Listing>>,
    pub batches: BTreeMap<BatchId, Batch>,
    pub label_sets: BTreeMap<LabelSet, Labels>,
    pub queue: BTreeMap<JobId, Queued>,
    pub attempts: BTreeMap<JobId, Running>,
    pub children: BTreeMap<RunId, Child>,
    pub news: Vec<News>,
    /// The waiters of each concurrency group. The first holds it.
    pub groups: BTreeMap<(ProjectId, String), Vec<(RunId, JobId)>>,
    pub upcoming: BTreeMap<JobId, Upcoming>,
    /// The line of each workspace.
    pub locks: BTreeMap<(ProjectId, WorkspaceId), Vec<(RunId, JobId)>>,
    pub results: Vec<(RunId, JobId, WorkspaceResult)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Queued {
    pub ticket: Ticket,
    /// `None` while it is throttled.
    pub offered_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Running {
    pub attempt: Attempt,
    pub told_to_stop: bool,
}

impl Tables {
    pub fn new_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    /// A node's tickets, the earliest first.
    pub fn queue_of(&self, node: NodeKey) -> Vec<Queued> {
        let of_node = self.queue.values().filter(|it| (it.ticket.run, it.ticket.node) == node);
        let mut queue = Vec::from_iter(of_node.copied());
        queue.sort_by(|a, b| a.ticket.place.total_cmp(&b.ticket.place));
        queue
    }

    pub fn jobs_of(&self, run: RunId) -> impl Iterator<Item = &Job> {
        self.jobs.values().filter(move |job| job.run == run)
    }

    pub fn first_upcoming(
        &self,
        project: ProjectId,
        group: &str,
        only_ready: bool,
    ) -> Option<&Upcoming> {
        let all = self
            .upcoming
            .values()
            .filter(|it| it.project == project && it.name == group && it.is_ready >= only_ready);
        all.min_by_key(|it| (it.rank, !it.is_ready, it.job))
    }

    /// The holder of its group, or else the first upcoming job there.
    pub fn ahead_of(&self, own: &Upcoming) -> (RunId, JobId) {
        let holder = self.groups.get(&(own.project, own.name.clone())).and_then(|it| it.first());
        let first = self.first_upcoming(own.project, &own.name, false).unwrap();
        holder.copied().unwrap_or((first.run, first.job))
    }

    pub fn is_behind_for_lock(&self, job: JobId) -> bool {
        self.locks.values().any(|line| line.iter().skip(1).any(|it| it.1 == job))
    }

    pub fn dialect(&self, run: RunId) -> Dialect {
        self.runs[&run].dialect.parse().unwrap()
    }

    fn enqueue(&mut self, ticket: Ticket, offered_at: Option<Time>) {
        let earlier = self.queue.insert(ticket.job, Queued { ticket, offered_at });
        assert!(earlier.is_none(), "job {} has two tickets", ticket.job);
    }

    fn save_job(&mut self, job: &Job) {
        assert_survives(&*job.policy);
        assert_survives(&job.scope);
        assert_eq!(StateColumns::of(job.state).map(StateColumns::state), Some(job.state));
        if let Some(earlier) = self.jobs.insert(job.id, job.clone()) {
            // Postgres writes these only when it inserts a job.
            let fixed = |it: &Job| {
                (it.node, it.leg, it.label_set, it.place, it.policy.clone(), it.plan_error.clone())
            };
            assert_eq!(fixed(&earlier), fixed(job));
        }
    }

    fn check_text(&self, run: RunId, role: Role, id: TextId) {
        stored::check(self.dialect(run), role, &self.texts[&(run, id)]).unwrap();
    }
}

/// What Postgres keeps as JSON must come back equal.
fn assert_survives<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&stored::read::<T>(&stored::write(value)).unwrap(), value);
}

fn find<K: Ord, V: Clone>(table: &BTreeMap<K, V>, keys: &[K]) -> Vec<V> {
    keys.iter().filter_map(|key| table.get(key).cloned()).collect()
}

impl Store for Memory {
    fn now(&self) -> Time {
        // The engine adds a microsecond for each job that a call ends, so calls stand further apart.
        let mut tables = self.0.borrow_mut();
        tables.clock += 1000;
        Time(tables.clock)
    }

    fn lock_runs(&self, ids: &[RunId]) -> Vec<Run> {
        find(&self.0.borrow().runs, ids)
    }

    fn nodes(&self, keys: &[NodeKey]) -> Vec<Node> {
        find(&self.0.borrow().nodes, keys)
    }

    fn links(&self, keys: &[NodeKey]) -> Vec<(NodeKey, Links)> {
        let tables = self.0.borrow();
        keys.iter().filter_map(|key| Some((*key, tables.links.get(key)?.clone()))).collect()
    }

    fn outputs(&self, run: RunId, ids: &[NodeId]) -> Vec<(NodeId, String)> {
        let tables = self.0.borrow();
        let outputs = |&id| {
            let node = tables.nodes.get(&(run, id))?;
            let outputs = tables.outputs.get(&(run, id))?;
            (node.phase == Phase::Ended && node.has_outputs).then(|| (id, outputs.clone()))
        };
        ids.iter().filter_map(outputs).collect()
    }

    fn jobs(&self, ids: &[JobId]) -> Vec<Job> {
        find(&self.0.borrow().jobs, ids)
    }

    fn legs(&self, run: RunId, nodes: &[NodeId]) -> Vec<Job> {
        let is_leg = |job: &&Job| job.node.is_some_and(|node| nodes.contains(&node));
        self.0.borrow().jobs_of(run).filter(is_leg).cloned().collect()
    }

    fn text(&self, run: RunId, id: TextId) -> Option<String> {
        self.0.borrow().texts.get(&(run, id)).map(|text| text.to_string())
    }

    fn batch(&self, id: BatchId) -> Option<Batch> {
        self.0.borrow().batches.get(&id).cloned()
    }

    fn open_batches(&self, run: RunId) -> Vec<Batch> {
        let tables = self.0.borrow();
        tables.batches.values().filter(|batch| batch.run == run && !batch.closed).cloned().collect()
    }

    fn running(&self, run: RunId) -> Vec<JobId> {
        let tables = self.0.borrow();
        tables.attempts.keys().copied().filter(|job| tables.jobs[job].run == run).collect()
    }

    fn timed_jobs(&self, run: &Run, _: Time) -> Vec<(JobId, Wait, Time)> {
        let tables = self.0.borrow();
        let timed = |job: &Job| match job.state {
            State::Delayed => Some((job.id, Wait::Delay, job.delayed_until().unwrap())),
            State::Manual { .. } => Some((job.id, Wait::Person, job.queued_at.unwrap())),
            _ => Some((job.id, Wait::Ticket, tables.queue.get(&job.id)?.offered_at?)),
        };
        tables.jobs_of(run.id).filter_map(timed).collect()
    }

    fn oldest_offer(&self, node: NodeKey, _: Time) -> Option<Time> {
        let queue = self.0.borrow().queue_of(node);
        queue
            .iter()
            .filter(|it| it.ticket.label_set != RESERVED)
            .filter_map(|it| it.offered_at)
            .min()
    }

    fn any_throttled(&self, node: NodeKey) -> bool {
        self.0.borrow().queue_of(node).iter().any(|it| it.offered_at.is_none())
    }

    fn can_move(&self, run: RunId) -> bool {
        let tables = self.0.borrow();
        tables.jobs_of(run).any(|job| {
            matches!(
                job.state,
                State::Delayed
                    | State::Pending { approved: true, .. }
                    | State::AwaitingChild { .. }
            ) || tables.attempts.contains_key(&job.id)
                || tables.queue.get(&job.id).is_some_and(|it| it.offered_at.is_some())
        })
    }

    /// Every second run has made-up durations.
    fn new_job_ids(
        &self,
        count: usize,
        run: RunId,
        hashes: &[i64],
    ) -> (Vec<JobId>, Option<Vec<i32>>) {
        let learnt = hashes.iter().map(|hash| (hash ^ run).rem_euclid(100) as i32);
        (self.new_batch_ids(count), (run % 2 == 0).then(|| learnt.collect()))
    }

    fn new_batch_ids(&self, count: usize) -> Vec<BatchId> {
        (0..count).map(|_| self.0.borrow_mut().new_id()).collect()
    }

    fn label_set(&self, labels: &[String]) -> LabelSet {
        let labels = Labels::new(labels);
        let id = labels.id();
        self.0.borrow_mut().label_sets.insert(id, labels);
        id
    }

    /// A submission here looks at every older run, so nothing needs hiding.
    fn set_branch(&self, _: RunId, _: Option<&str>) {}

    fn find_successor(
        &self,
        run: &Run,
        replaces: &dyn Fn(&Successor) -> bool,
    ) -> Option<Successor> {
        let tables = self.0.borrow();
        let later = tables.runs.range(run.id + 1..).map(|(_, later)| later);
        let successor = |later: &Run| Successor {
            id: later.id,
            rules: later.rules.clone(),
            policy: tables.jobs[&later.root].policy.clone(),
        };
        later
            .filter(|later| later.project == run.project && !later.is_held() && later.jobs > 0)
            .map(successor)
            .find(replaces)
    }

    fn throttle(&self, tickets: &[(Ticket, Slots)]) {
        tickets.iter().for_each(|(ticket, _)| self.0.borrow_mut().enqueue(*ticket, None));
    }

    fn offer(&self, offers: &[Offer]) {
        for offer in offers {
            let now = self.now();
            self.0.borrow_mut().enqueue(offer.ticket, Some(now));
        }
    }

    fn pop_throttled(&self, counts: BTreeMap<NodeKey, i32>) -> Vec<Ticket> {
        let (mut tables, mut popped) = (self.0.borrow_mut(), Vec::new());
        for (node, count) in counts {
            let mut throttled =
                tables.queue_of(node).into_iter().filter(|it| it.offered_at.is_none());
            for _ in 0..count {
                let ticket =
                    throttled.next().expect("a node counts too many throttled legs").ticket;
                tables.queue.remove(&ticket.job);
                popped.push(ticket);
            }
        }
        popped
    }

    fn offer_mixed(&self, run: &Run, node: NodeId, free: i32) {
        let now = self.now();
        let (mut tables, mut seen) = (self.0.borrow_mut(), BTreeMap::<LabelSet, i32>::new());
        for Queued { ticket, .. } in tables.queue_of((run.id, node)) {
            let seen = seen.entry(ticket.label_set).or_default();
            *seen += 1;
            if *seen <= free {
                tables.queue.get_mut(&ticket.job).unwrap().offered_at.get_or_insert(now);
            }
        }
    }

    fn retract_mixed(&self, node: NodeKey) {
        for it in self.0.borrow_mut().queue.values_mut() {
            if (it.ticket.run, it.ticket.node) == node && it.ticket.label_set != RESERVED {
                it.offered_at = None;
            }
        }
    }

    fn withdraw(&self, ticket: Ticket, stop_by: Time) -> Found {
        let mut tables = self.0.borrow_mut();
        if let Some(queued) = tables.queue.remove(&ticket.job) {
            return queued.offered_at.map_or(Found::Throttled, |_| Found::Offered);
        }
        let running = tables.attempts.get_mut(&ticket.job).expect("a queued job has no ticket");
        running.told_to_stop = true;
        running.attempt.deadline = running.attempt.deadline.into_iter().chain([stop_by]).min();
        let Attempt { number, runner, feed_position, .. } = running.attempt.clone();
        Found::Claimed(LiveAttempt { number, runner, feed_position })
    }

    fn group_waiters(&self, project: ProjectId, group: &str, limit: u32) -> Vec<(RunId, JobId)> {
        let tables = self.0.borrow();
        let waiters = tables.groups.get(&(project, group.to_owned())).into_iter().flatten();
        waiters.take(limit as usize).copied().collect()
    }

    fn join_group(&self, project: ProjectId, group: &str, job: &Job) {
        let mut tables = self.0.borrow_mut();
        tables.groups.entry((project, group.to_owned())).or_default().push((job.run, job.id));
    }

    fn leave_groups(&self, job: &Job) -> Left {
        let (tables, mut left) = (&mut *self.0.borrow_mut(), Left::default());
        for (group, waiters) in &mut tables.groups {
            let Some(place) = waiters.iter().position(|it| it.1 == job.id) else { continue };
            waiters.remove(place);
            left.heirs.extend(waiters.first().filter(|_| place == 0));
            if tables.upcoming.values().any(|it| it.project == group.0 && it.name == group.1) {
                left.ordered.push(group.clone());
            }
        }
        left
    }

    fn group_holders(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))> {
        let tables = self.0.borrow();
        let all = tables.groups.values().flat_map(|group| group.iter().map(|&it| (it, group[0])));
        all.filter(|(waiter, _)| waiter.0 == run).map(|(it, holder)| (it.1, holder)).collect()
    }

    fn save_upcoming(&self, upcoming: &[Upcoming]) {
        self.0.borrow_mut().upcoming.extend(upcoming.iter().map(|it| (it.job, it.clone())));
    }

    fn remove_upcoming(&self, jobs: &[JobId]) -> Vec<(ProjectId, String)> {
        let mut tables = self.0.borrow_mut();
        let removed = jobs.iter().filter_map(|job| tables.upcoming.remove(job));
        removed.map(|it| (it.project, it.name)).collect()
    }

    fn first_upcoming(
        &self,
        project: ProjectId,
        group: &str,
        only_ready: bool,
    ) -> Option<Upcoming> {
        self.0.borrow().first_upcoming(project, group, only_ready).cloned()
    }

    fn upcoming_waits(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))> {
        let tables = self.0.borrow();
        let ready = tables.upcoming.values().filter(|it| it.run == run && it.is_ready);
        ready.map(|it| (it.job, tables.ahead_of(it))).collect()
    }

    fn ask_for_locks(&self, project: ProjectId, job: &Job, workspaces: &[WorkspaceId]) -> bool {
        let mut tables = self.0.borrow_mut();
        for &workspace in workspaces {
            tables.locks.entry((project, workspace)).or_default().push((job.run, job.id));
        }
        !tables.is_behind_for_lock(job.id)
    }

    fn leave_locks(&self, run: RunId, job: Option<JobId>) -> Vec<(RunId, JobId)> {
        let (mut tables, mut heirs) = (self.0.borrow_mut(), BTreeSet::new());
        for line in tables.locks.values_mut() {
            let first = line.first().copied();
            line.retain(|it| it.0 != run || job.is_some_and(|job| it.1 != job));
            heirs.extend(line.first().copied().filter(|&it| Some(it) != first));
        }
        heirs.into_iter().filter(|it| !tables.is_behind_for_lock(it.1)).collect()
    }

    fn waits_for_lock(&self, run: RunId) -> bool {
        self.0.borrow().locks.values().any(|line| line.iter().skip(1).any(|it| it.0 == run))
    }

    fn save_results(&self, job: &Job, results: &[WorkspaceResult]) {
        self.0.borrow_mut().results.extend(results.iter().map(|it| (job.run, job.id, it.clone())));
    }

    fn failed_workspaces(&self, _: JobId) -> Vec<String> {
        Vec::new()
    }

    fn done_workspaces(&self, job: JobId) -> Vec<WorkspaceId> {
        let tables = self.0.borrow();
        let done = tables.results.iter().filter(|it| it.1 == job && it.2.result == Ending::Success);
        done.map(|it| it.2.workspace).collect()
    }

    fn forget_results(&self, job: JobId, keep_done: bool) {
        let stays = |it: &(_, JobId, WorkspaceResult)| {
            it.1 != job || keep_done && it.2.result == Ending::Success
        };
        self.0.borrow_mut().results.retain(stays);
    }

    fn parent_of(&self, run: RunId) -> Option<Child> {
        self.0.borrow().children.get(&run).cloned()
    }

    fn child_of(&self, run: RunId, job: JobId, token: &str) -> Option<Child> {
        self.children(run).into_iter().find(|child| child.job == job && child.token == token)
    }

    fn children(&self, run: RunId) -> Vec<Child> {
        self.0.borrow().children.values().filter(|child| child.parent_run == run).cloned().collect()
    }

    fn run_status(&self, run: RunId) -> Option<Status> {
        self.0.borrow().runs.get(&run).map(|run| run.status)
    }

    fn is_stuck(&self, child: &Child) -> bool {
        let tables = self.0.borrow();
        let (waits, mut reached) = (tables.waits(), BTreeSet::from([child.run]));
        for _ in &waits {
            let awaited = waits.iter().filter(|(waiter, _)| reached.contains(waiter));
            reached.extend(Vec::from_iter(awaited.map(|&(_, awaited)| awaited)));
        }
        let has_ended = |run: &RunId| tables.runs[run].finished_at.is_some();
        reached.contains(&child.parent_run)
            && reached.is_disjoint(&tables.moving())
            && !reached.iter().any(has_ended)
    }

    fn leave_news(&self, news: News) {
        self.0.borrow_mut().news.push(news);
    }

    fn save(&self, changes: &Changes) {
        let tables = &mut *self.0.borrow_mut();
        for job in changes.removed_jobs {
            tables.jobs.remove(job);
        }
        for node in changes.removed_nodes {
            tables.nodes.remove(node);
            tables.outputs.remove(node);
        }
        for &(run, id, text) in &changes.texts {
            tables.texts.insert((run, id), text.into());
            match id {
                CONTEXT => tables.check_text(run, Role::Context, id),
                FILES => tables.check_text(run, Role::Files, id),
                ..0 => tables.check_text(run, Role::Forecast, id),
                _ => {}
            }
        }
        for &(node, links) in &changes.new_nodes {
            tables.check_text(node.run, Role::Scope, node.scope_text);
            node.definition.inspect(|&id| tables.check_text(node.run, Role::Definition, id));
            assert!(tables.nodes.insert((node.run, node.id), node.clone()).is_none());
            tables.links.insert((node.run, node.id), links.clone());
        }
        tables.nodes.extend(changes.nodes.iter().map(|&node| ((node.run, node.id), node.clone())));
        tables.links.extend(changes.links.iter().map(|&(key, links)| (key, links.clone())));
        tables
            .outputs
            .extend(changes.node_outputs.iter().map(|&(key, text)| (key, text.to_owned())));
        for &(job, listing) in &changes.new_jobs {
            assert!(!tables.jobs.contains_key(&job.id), "job {} is inserted twice", job.id);
            stored::check(tables.dialect(job.run), Role::LegData, &listing.data).unwrap();
            tables.listings.insert(job.id, Rc::new(listing.clone()));
            tables.save_job(job);
        }
        changes.jobs.iter().for_each(|job| tables.save_job(job));
        for &batch in &changes.batches {
            assert_survives(&batch.load);
            tables.batches.insert(batch.id, batch.clone());
        }
        for &run in &changes.runs {
            assert_survives(&*run.rules);
            tables.runs.insert(run.id, run.clone());
        }
    }
}
