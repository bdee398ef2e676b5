//! Locks on workspaces. Each workspace of a project has a line of pieces. A piece joins all of its
//! lines at once, and holds its locks when it is first in each. Only then does it ask for a slot.
//!
//! So all lines agree on the order of any two pieces, and whatever holds a slot holds its locks too:
//! no circle of waits can form. As with groups, every run that takes part is changed only under its
//! project's lock.

use crate::engine::job_state::Transition;
use crate::engine::state::*;
use crate::engine::{Engine, Task};
use crate::error::Result;

impl Engine<'_> {
    /// For a job that is about to ask for a slot. One that needs no lock goes straight on.
    pub(in crate::engine) fn move_to_locks(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        if job.policy.safeguards().lock {
            let run = job.run;
            let (project, wanted) = (self.rows.run(run)?.project, self.unfinished_workspaces(id)?);
            if !self.store.ask_for_locks(project, self.rows.job(id)?, &wanted) {
                return self.transition(id, Transition::WaitForLocks).map(drop);
            }
        }
        self.move_to_slot(id)
    }

    pub(in crate::engine) fn move_on_with_locks(&mut self, run: RunId, id: JobId) -> Result<()> {
        self.rows.run(run)?;
        if self.rows.job(id)?.state != State::AwaitingLocks {
            return Ok(());
        }
        self.expect_offer(run)?;
        self.transition(id, Transition::Queue)?;
        self.move_to_slot(id)
    }

    pub(in crate::engine) fn leave_locks(&mut self, id: JobId, former: State) -> Result<()> {
        let job = self.rows.job(id)?;
        // A damaged policy may have asked for locks.
        let may_lock = job.policy.safeguards().lock || job.policy.damage.is_some();
        if may_lock && former.status() == Status::Queued {
            let heirs = self.store.leave_locks(job.run, Some(id));
            self.hand_locks_to(heirs);
        }
        Ok(())
    }

    /// For a run that was deleted. Its project's lock must be held.
    pub fn free_locks_of(&mut self, run: RunId) {
        self.hand_locks_to(self.store.leave_locks(run, None));
    }

    fn hand_locks_to(&mut self, heirs: Vec<(RunId, JobId)>) {
        self.tasks.extend(heirs.into_iter().map(|(run, job)| Task::GotLocks(run, job)));
    }
}
