//! The scheduler. An `Engine` lives for one call: it locks the runs that the call names, loads only
//! the rows that it meets, works through the consequences in memory, and saves what changed. It works on
//! one run at a time, and between two runs it saves and forgets its rows if they have grown large.

mod approval;
mod attempts;
mod batches;
mod build;
mod cancel;
mod children;
mod circles;
mod groups;
mod job_state;
mod jobs;
mod nodes;
mod ordered_groups;
mod packing;
mod pieces;
mod rerun;
mod scopes;
mod slots;
pub mod state;
pub mod store;
mod timers;
mod working_set;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use approval::Successor;
pub use attempts::{Ended, Report};
pub use batches::{Next, Tried};
pub use children::{Child, News};
pub use rerun::Rerun;
pub use slots::claim_mixed_slot;

use crate::budget;
use crate::error::Result;
use jobs::Finish;
use ordered_groups::Reordering;
use state::{JobId, NodeKey, Run, RunId, Slots, Status, Ticket, Time};
use store::Store;
use working_set::WorkingSet;

pub struct Engine<'a> {
    store: &'a dyn Store,
    interrupt: fn(),
    clock: Option<Time>,
    rows: WorkingSet<'a>,
    /// Consequences are queued, so a long chain of needs cannot overflow the stack.
    tasks: VecDeque<Task>,
    /// Tasks that wait for their run's turn.
    postponed: BTreeMap<RunId, VecDeque<Task>>,
    /// How many jobs each run's searches for a circle of groups have looked at.
    searched: BTreeMap<RunId, usize>,
    /// Tickets not yet written.
    offers: Vec<Ticket>,
    throttled: Vec<(Ticket, Slots)>,
    /// Nodes with a `max-parallel` that may have a slot to give.
    refills: BTreeSet<NodeKey>,
    reordering: Reordering,
}

enum Task {
    /// The node's predecessors have ended.
    Decide(NodeKey),
    /// The node's last leg may have ended.
    CloseNode(NodeKey),
    /// The last node of this caller's scope may have ended.
    CloseScope(JobId),
    FailFast {
        node: NodeKey,
        failed: JobId,
    },
    CancelRun {
        run: RunId,
        failed: JobId,
    },
    /// The job has come to hold the concurrency group that it waited for.
    GotGroup(RunId, JobId),
    /// The piece has come to be first in line for all of its workspaces.
    GotLocks(RunId, JobId),
    /// A job of another run has replaced this caller in a concurrency group.
    Displace(RunId, JobId, Box<Finish>),
    FollowChild(News),
    /// The run or the job that started this run was cancelled.
    CancelChild(RunId),
}

impl<'a> Engine<'a> {
    /// `interrupt` is called often, and may unwind to cancel the call.
    pub fn new(store: &'a dyn Store, interrupt: fn()) -> Self {
        Self {
            store,
            interrupt,
            clock: None,
            rows: WorkingSet::new(store, interrupt),
            tasks: VecDeque::new(),
            postponed: BTreeMap::new(),
            searched: BTreeMap::new(),
            offers: Vec::new(),
            throttled: Vec::new(),
            refills: BTreeSet::new(),
            reordering: Reordering::default(),
        }
    }

    /// A call that changes several runs locks them all first, so that they are locked in order.
    pub fn lock(&mut self, runs: &[RunId]) {
        self.rows.lock(runs);
    }

    /// Takes in runs that the caller has locked, as `Store::lock_runs` would have.
    pub fn adopt(&mut self, runs: Vec<Run>) {
        runs.into_iter().for_each(|run| self.rows.adopt_run(run));
    }

    /// Carries out all that follows from the call, and writes it.
    pub fn commit(&mut self) -> Result<()> {
        self.settle()?;
        self.save()?;

        // Whether only a person can move a run is known once its tickets are written.
        let runs = self.rows.runs().filter(|run| run.has_manual && run.finished_at.is_none());
        let statuses: Vec<_> = runs
            .map(|run| {
                (run.id, if self.store.can_move(run.id) { Status::Queued } else { Status::Manual })
            })
            .collect();
        if !statuses.is_empty() {
            for (run, status) in statuses {
                self.set_run_status(run, status)?;
            }
            self.rows.save_runs();
        }
        Ok(())
    }

    /// About how many bytes the call has loaded and built.
    pub fn bytes_in_all(&self) -> usize {
        self.rows.bytes_in_all()
    }

    fn save(&mut self) -> Result<()> {
        self.write_tickets()?;
        self.write_upcoming();
        self.rows.save()
    }

    /// Only for the time between two tasks, when every job is in a state that can be stored.
    fn make_room(&mut self) -> Result<()> {
        if self.rows.bytes_held() > budget::KEPT_BYTES {
            self.save()?;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        let mut current = None;
        loop {
            while let Some(task) = self.tasks.pop_front() {
                (self.interrupt)();
                let run = self.run_of(&task)?;
                if *current.get_or_insert(run) == run {
                    self.carry_out(task)?;
                } else {
                    self.postponed.entry(run).or_default().push_back(task);
                }
            }
            if let Some((run, tasks)) = self.postponed.pop_first() {
                self.make_room()?;
                (current, self.tasks) = (Some(run), tasks);
                self.leave_heirs_to_sweep(run)?;
            } else if !self.refills.is_empty() {
                self.refill()?;
            } else if self.reordering.is_done() {
                return Ok(());
            } else {
                self.make_room()?;
                self.serve_ordered_groups()?;
            }
        }
    }

    fn run_of(&mut self, task: &Task) -> Result<RunId> {
        Ok(match *task {
            Task::CloseScope(caller) => self.rows.job(caller)?.run,
            Task::Decide((run, _))
            | Task::CloseNode((run, _))
            | Task::FailFast { node: (run, _), .. }
            | Task::CancelRun { run, .. }
            | Task::FollowChild(News { parent_run: run, .. })
            | Task::CancelChild(run)
            | Task::GotGroup(run, _)
            | Task::GotLocks(run, _)
            | Task::Displace(run, ..) => run,
        })
    }

    fn carry_out(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Decide(node) => self.decide(node),
            Task::CloseNode(node) => self.close_node(node),
            Task::CloseScope(caller) => self.close_scope(caller),
            Task::FailFast { node, failed } => self.fail_fast(node, failed),
            Task::CancelRun { run, failed } => self.cancel_after_failure(run, failed),
            Task::FollowChild(news) => self.follow_child(news),
            Task::CancelChild(run) => self.cancel_child(run),
            Task::GotGroup(run, job) => self.move_on_with_group(run, job),
            Task::GotLocks(run, job) => self.move_on_with_locks(run, job),
            Task::Displace(_, caller, finish) => self.stop(&[caller], &finish),
        }
    }

    /// The clock is read once, after the locks. Each later reading adds a microsecond, so that jobs
    /// which end in one call keep their order.
    fn now(&mut self) -> Time {
        let now = self.clock.map_or_else(|| self.store.now(), |last| Time(last.0 + 1));
        *self.clock.insert(now)
    }
}
