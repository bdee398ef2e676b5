//! The scheduler. An `Engine` lives for one call: it locks the runs that the call names, loads only
//! the rows that it meets, works through the consequences in memory, and saves what changed.

mod attempts;
mod batches;
mod build;
mod cancel;
mod forecast;
mod groups;
mod jobs;
mod nodes;
mod rerun;
mod scopes;
mod slots;
pub mod state;
pub mod store;
mod timers;
mod working_set;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use attempts::{Ended, Report};
pub use batches::Next;
pub use rerun::Rerun;

use crate::error::Result;
use state::{JobId, NodeKey, ProjectId, RunId, Slots, Status, Ticket, Time};
use store::Store;
use working_set::WorkingSet;

pub struct Engine<'a> {
    store: &'a dyn Store,
    interrupt: fn(),
    clock: Option<Time>,
    rows: WorkingSet<'a>,
    /// Consequences are queued, so a long chain of needs cannot overflow the stack.
    tasks: VecDeque<Task>,
    /// Tickets not yet written.
    offers: Vec<Ticket>,
    throttled: Vec<(Ticket, Slots)>,
    /// Capped nodes that may have a slot to give.
    refills: BTreeSet<NodeKey>,
    attempts_ended: BTreeMap<ProjectId, i32>,
}

enum Task {
    /// The node's predecessors have ended.
    Decide(NodeKey),
    /// The node's last leg may have ended.
    CloseNode(NodeKey),
    /// The call's last node may have ended.
    CloseCall(JobId),
    FailFast {
        node: NodeKey,
        failed: JobId,
    },
    CancelRun {
        run: RunId,
        failed: JobId,
    },
    /// The job has come to hold the concurrency group that it waited for.
    Granted(RunId, JobId),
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
            offers: Vec::new(),
            throttled: Vec::new(),
            refills: BTreeSet::new(),
            attempts_ended: BTreeMap::new(),
        }
    }

    /// A call that changes several runs locks them all first, so that they are locked in order.
    pub fn lock(&mut self, runs: &[RunId]) {
        self.rows.lock(runs);
    }

    /// Carries out all that follows from the call, and writes it.
    pub fn commit(mut self) -> Result<()> {
        self.settle()?;
        self.write_tickets()?;
        self.rows.save(std::mem::take(&mut self.attempts_ended));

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

    fn settle(&mut self) -> Result<()> {
        loop {
            while let Some(task) = self.tasks.pop_front() {
                (self.interrupt)();
                match task {
                    Task::Decide(node) => self.decide(node)?,
                    Task::CloseNode(node) => self.close_node(node)?,
                    Task::CloseCall(call) => self.close_call(call)?,
                    Task::FailFast { node, failed } => self.fail_fast(node, failed)?,
                    Task::CancelRun { run, failed } => self.cancel_after_failure(run, failed)?,
                    Task::Granted(run, job) => self.granted(run, job)?,
                }
            }
            if self.refills.is_empty() {
                return Ok(());
            }
            self.refill()?;
        }
    }

    /// The clock is read once, after the locks. It then ticks, so that endings keep their order.
    fn now(&mut self) -> Time {
        let now = self.clock.map_or_else(|| self.store.now(), |last| Time(last.0 + 1));
        *self.clock.insert(now)
    }
}
