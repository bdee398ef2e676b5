//! The scheduler. An `Engine` lives for one call: it locks the runs that the call names, loads only
//! the rows that it meets, works through the consequences in memory, and saves what changed.

mod approval;
mod attempts;
mod batches;
mod build;
mod cancel;

mod groups;
mod job_state;
mod jobs;
mod nodes;
mod pieces;
mod rerun;
mod scopes;
mod slots;
pub mod state;
pub mod store;
mod timers;
mod working_set;

use std::collections::{BTreeSet, VecDeque};

pub use approval::Successor;
pub use attempts::{Ended, Report};
pub use batches::{Next, Tried};
pub use rerun::Rerun;
pub use slots::claim_mixed_slot;

use crate::error::Result;
use state::{JobId, NodeKey, RunId, Slots, Status, Ticket, Time};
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
    /// Nodes with a `max-parallel` that may have a slot to give.
    refills: BTreeSet<NodeKey>,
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
        self.rows.save()?;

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
                    Task::CloseScope(caller) => self.close_scope(caller)?,
                    Task::FailFast { node, failed } => self.fail_fast(node, failed)?,
                    Task::CancelRun { run, failed } => self.cancel_after_failure(run, failed)?,
                    Task::GotGroup(run, job) => self.move_on_with_group(run, job)?,
                }
            }
            if self.refills.is_empty() {
                return Ok(());
            }
            self.refill()?;
        }
    }

    /// The clock is read once, after the locks. Each later reading adds a microsecond, so that jobs
    /// which end in one call keep their order.
    fn now(&mut self) -> Time {
        let now = self.clock.map_or_else(|| self.store.now(), |last| Time(last.0 + 1));
        *self.clock.insert(now)
    }
}
