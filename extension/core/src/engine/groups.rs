//! Concurrency and resource groups. Each name in a project has a list of waiters. The first of them
//! holds the group, and the others are pending. Every run that takes part is changed only under its
//! project's lock, so these decisions never interleave. A job that asks for a group in the order of
//! runs waits in `ordered_groups` instead, and joins the list only as the holder.

use std::collections::BTreeMap;

use super::job_state::Transition;
use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::budget;
use crate::error::{Error, Kind, Result, quote};
use crate::stored::{Concurrency, Order, Queue};

/// The start of the year 2000. As a run's `review_at`, it says that a job has got its group and
/// waits for the sweep to move it on.
const REVIEW_GROUPS: Time = Time(0);

impl Engine<'_> {
    /// Joins the job's remaining groups one after another. False if it must wait, or has ended.
    pub(super) fn join_groups(&mut self, id: JobId) -> Result<bool> {
        loop {
            let job = self.rows.job(id)?;
            let Some(wanted) = job.policy.concurrency.get(job.state.groups() as usize).cloned()
            else {
                return Ok(true);
            };
            if !self.join_group(id, &wanted)? {
                return Ok(false);
            }
        }
    }

    fn join_group(&mut self, id: JobId, wanted: &Concurrency) -> Result<bool> {
        if wanted.order != Order::Unordered {
            return self.transition(id, Transition::JoinGroup { is_first: false }).map(|_| false);
        }
        let run = self.rows.job(id)?.run;
        let row = self.rows.run(run)?;
        let (project, is_late) = (row.project, row.approval.is_some());
        let limit = match wanted.queue {
            Queue::Newest => u32::MAX,
            Queue::UpTo(pending) => pending.saturating_add(1),
            Queue::Unbounded => 1,
        };
        let waiters = self.store.group_waiters(project, &wanted.group, limit);
        let may_replace = |waiter: &&(RunId, JobId)| !is_late || waiter.0 <= run;
        let group = || format!("the concurrency group {}", quote(&wanted.group));
        if let Some((&holder, pending)) = waiters.split_first() {
            let overtaken = if is_late { self.overtaken(run, wanted, &waiters)? } else { None };
            let cancels_holder = wanted.cancel_holder && may_replace(&&holder);
            let deadlock = self.would_deadlock(id, holder, cancels_holder);
            let refusal = if overtaken.is_some() {
                overtaken
            } else if let Err(error @ Error { kind: Kind::Limit, .. }) = &deadlock {
                Some(Finish::failed(error.to_string()))
            } else if deadlock? {
                Some(Finish::failed(format!(
                    "deadlock: {} is held by {}, which cannot end before this job does",
                    group(),
                    self.describe(holder)?
                )))
            } else if wanted.queue == Queue::UpTo(pending.len() as u32) {
                Some(Finish::displaced(format!(
                    "{} already has {} pending",
                    group(),
                    pending.len()
                )))
            } else {
                None
            };
            if let Some(finish) = refusal {
                return self.end_job(id, finish).map(|()| false);
            }
        }
        self.transition(id, Transition::JoinGroup { is_first: waiters.is_empty() })?;
        self.store.join_group(project, &wanted.group, self.rows.job(id)?);
        let Some((holder, pending)) = waiters.split_first() else { return Ok(true) };

        // The pending go first, or the holder's end would hand the group to one of them.
        let pending = pending.iter().filter(|_| wanted.queue == Queue::Newest);
        for &(other_run, other) in
            pending.chain(wanted.cancel_holder.then_some(holder)).filter(may_replace)
        {
            let reason = format!("replaced by {} in {}", self.describe((run, id))?, group());
            self.rows.run(other_run)?;
            let finish = Finish::displaced(reason);
            // Stopping a caller loads all that is in it, so it waits for its run's turn.
            if other_run != run && self.rows.job(other)?.is_caller() {
                self.tasks.push_back(Task::Displace(other_run, other, Box::new(finish)));
            } else {
                self.stop(&[other], &finish)?;
            }
        }
        Ok(false)
    }

    pub(super) fn describe(&mut self, (run, id): (RunId, JobId)) -> Result<String> {
        self.rows.run(run)?;
        let job = self.rows.job(id)?;
        let (key, is_caller) = (job.node_key(), job.is_caller());
        Ok(match job.node {
            None => format!("run {run}"),
            Some(_) if is_caller => {
                format!("the call {} of run {run}", quote(&self.rows.node(key)?.key))
            }
            Some(_) => format!("job {id} ({}) of run {run}", quote(&self.rows.node(key)?.key)),
        })
    }

    pub(super) fn move_on_with_group(&mut self, run: RunId, id: JobId) -> Result<()> {
        self.rows.run(run)?;
        if matches!(self.rows.job(id)?.state, State::Pending { .. }) {
            self.move_on_with_slot(id)?;
        }
        Ok(())
    }

    /// A run that gets a group may end at once and pass it on, so one call could work through any
    /// number of runs. Past a total, it leaves the rest to the sweep.
    pub(super) fn leave_heirs_to_sweep(&mut self, run: RunId) -> Result<()> {
        let is_heir = |task: &Task| matches!(task, Task::GotGroup(..));
        if self.tasks.iter().any(is_heir) && self.bytes_in_all() > budget::HANDOVER_BYTES {
            self.tasks.retain(|task| !is_heir(task));
            self.review_by(run, REVIEW_GROUPS)?;
        }
        Ok(())
    }

    /// Takes up what `leave_heirs_to_sweep` left, and returns how many jobs that is.
    pub(super) fn review_groups(&mut self, run: RunId) -> Result<usize> {
        if self.rows.run(run)?.review_at.is_none_or(|at| at > REVIEW_GROUPS) {
            return Ok(0);
        }
        let mut holds_all = BTreeMap::new();
        for (job, (_, holder)) in self.store.group_holders(run) {
            *holds_all.entry(job).or_insert(true) &= job == holder;
        }
        let mut moved = 0;
        for (job, holds_all) in holds_all {
            if holds_all && matches!(self.rows.job(job)?.state, State::Pending { .. }) {
                self.tasks.push_back(Task::GotGroup(run, job));
                moved += 1;
            }
        }
        Ok(moved)
    }

    pub(super) fn leave_groups(&mut self, id: JobId) -> Result<()> {
        let Left { heirs, ordered } = self.store.leave_groups(self.rows.job(id)?);
        self.hand_groups_to(heirs);
        self.reorder_groups(ordered);
        Ok(())
    }

    /// Moves on jobs that have just become first in their groups. Their project's lock must be held.
    pub fn hand_groups_to(&mut self, heirs: Vec<(RunId, JobId)>) {
        self.tasks.extend(heirs.into_iter().map(|(run, job)| Task::GotGroup(run, job)));
    }
}
