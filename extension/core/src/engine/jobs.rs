//! A job's way from admitted to ended: a person or a delay, a slot, concurrency groups, an offer.

use super::state::*;
use super::{Engine, Task};
use crate::budget;
use crate::error::Result;
use crate::front_end::Ending;
use crate::stored::{Allow, Start};

/// How a job ends.
#[derive(Clone, Debug)]
pub struct Finish {
    pub ending: Ending,
    pub error: Option<String>,
    pub reason: Option<String>,
    /// It counts as a success.
    pub allowed: bool,
    /// It sets off fail-fast though it is no failure.
    pub timed_out: bool,
}

impl Finish {
    pub fn plain(ending: Ending) -> Self {
        Self { ending, error: None, reason: None, allowed: false, timed_out: false }
    }

    pub fn failed(error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::plain(Ending::Failure) }
    }

    pub fn skipped(reason: String) -> Self {
        Self { reason: Some(reason), ..Self::plain(Ending::Skipped) }
    }

    pub fn cancelled(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::plain(Ending::Cancelled) }
    }

    /// A cancel that nobody asked for, so its reason is the job's `error` as well.
    pub fn displaced(reason: String) -> Self {
        Self { error: Some(reason.clone()), ..Self::cancelled(reason) }
    }

    /// Cancelled for the reason that `job` was told to stop.
    pub fn like(job: &Job) -> Self {
        Self {
            error: job.error.clone(),
            reason: job.reason.clone(),
            ..Self::plain(Ending::Cancelled)
        }
    }
}

impl Engine<'_> {
    /// Moves on a job whose node was admitted.
    pub(super) fn release(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        let job = self.rows.job(id)?;
        if job.wait != Wait::Needs {
            return Ok(());
        }
        if let Some(plan_error) = job.plan_error.clone() {
            return self.end_job(id, Finish::failed(plan_error), false);
        }
        job.queued_at = Some(now);
        let run = job.run;
        match job.policy.start {
            Start::After(_) | Start::Played | Start::Optional if job.played => self.enqueue(id),
            Start::AtOnce | Start::After(0) => self.enqueue(id),
            Start::After(seconds) => {
                job.wait = Wait::Delay;
                self.review_by(run, now.after(seconds))
            }
            Start::Approved | Start::Played => {
                job.wait = Wait::Person;
                let lines_up =
                    job.policy.start == Start::Approved && !job.policy.concurrency.is_empty();
                self.rows.run(run)?.has_manual = true;
                self.set_status(id, Status::Manual)?;
                if lines_up { self.seek_slot(id) } else { Ok(()) }
            }
            Start::Optional => {
                job.wait = Wait::Optional;
                self.set_status(id, Status::Manual)?;
                self.count_leg(id)
            }
        }
    }

    /// Moves on a job that waits for nobody any more.
    pub(super) fn enqueue(&mut self, id: JobId) -> Result<()> {
        self.mark_queued(id)?;
        self.seek_slot(id)
    }

    /// Moves on a `manual` job, which may already stand in line for a slot or a group, or hold them.
    pub(super) fn approve(&mut self, id: JobId) -> Result<()> {
        self.mark_queued(id)?;
        let job = self.rows.job(id)?;
        match job.wait {
            Wait::Person if job.waits_in_slot() => self.proceed(id),
            Wait::Person => self.seek_slot(id),
            _ => Ok(()),
        }
    }

    fn mark_queued(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        self.rows.job(id)?.queued_at = Some(now);
        self.set_status(id, Status::Queued)
    }

    /// Moves on a job that has its slot.
    pub(super) fn proceed(&mut self, id: JobId) -> Result<()> {
        if !self.take_groups(id)? {
            return Ok(());
        }
        let job = self.rows.job(id)?;
        if job.scope.is_some() {
            return self.start_call(id);
        }
        if job.status == Status::Manual {
            job.wait = Wait::Person;
        } else {
            job.wait = Wait::Ticket;
            self.offers.push(job.ticket());
        }
        Ok(())
    }

    pub(super) fn set_status(&mut self, id: JobId, status: Status) -> Result<()> {
        let job = self.rows.job(id)?;
        job.status = status;
        self.announce(id, status.as_str())
    }

    pub(super) fn announce(&mut self, id: JobId, change: &'static str) -> Result<()> {
        let job = self.rows.job(id)?;
        if job.scope.is_none() {
            let detail = job.error.clone().or_else(|| job.reason.clone());
            let event = Event { run: job.run, job: Some(id), change, attempt: job.attempt, detail };
            self.rows.event(event);
        }
        Ok(())
    }

    /// Stores a job's outputs. Past the run's limit, returns the failure that it ends with instead.
    pub(super) fn keep_outputs(&mut self, id: JobId, outputs: String) -> Result<Option<Finish>> {
        let run = self.rows.job(id)?.run;
        let run = self.rows.run(run)?;
        let total = run.output_bytes as usize + outputs.len();
        if let Err(error) =
            budget::within("bytes of outputs in the run", total, budget::RUN_OUTPUT_BYTES)
        {
            return Ok(Some(Finish::failed(error.to_string())));
        }
        run.output_bytes = total as i32;
        self.rows.job(id)?.outputs = Some(outputs.into());
        Ok(None)
    }

    /// Fails a job that waits for a person, a slot, a group or a runner.
    pub(super) fn fail_waiting(&mut self, id: JobId, error: String) -> Result<()> {
        let job = self.rows.job(id)?;
        if job.wait != Wait::Ticket {
            let had_slot = job.waits_in_slot();
            return self.fail_unstarted(id, error, had_slot);
        }
        match self.withdraw(&[id])?.pop() {
            Some((_, had_slot)) => self.fail_unstarted(id, error, had_slot),
            None => self.request_stop(id, &Finish::failed(error)),
        }
    }

    /// Fails a job that never got to run. If it may fail, it may fail this way too.
    pub(super) fn fail_unstarted(
        &mut self,
        id: JobId,
        error: String,
        had_slot: bool,
    ) -> Result<()> {
        let allow = &self.rows.job(id)?.policy.allow;
        let allowed = matches!(allow, Allow::Failure | Allow::FailureOrCancel);
        self.end_job(id, Finish { allowed, ..Finish::failed(error) }, had_slot)
    }

    /// Ends a job that has no ticket or attempt any more.
    pub(super) fn end_job(&mut self, id: JobId, mut finish: Finish, had_slot: bool) -> Result<()> {
        let job = self.rows.job(id)?;
        let (run, node, is_caller) = (job.run, job.node, job.scope.is_some());
        // A runner may report as a failure what was only its being told to stop.
        let was_stopped = job.cancel_requested && !is_caller;
        if is_caller && job.wait != Wait::Scope {
            let worst = self.abandon_scope(id, &finish)?;
            if finish.ending == Ending::Skipped && worst > Ending::Success {
                finish.ending = worst;
            }
        }
        if is_caller
            && finish.error.is_some()
            && (node.is_none() || finish.ending == Ending::Failure)
        {
            // A call is not listed, so the run shows its error.
            self.rows.run(run)?.error.clone_from(&finish.error);
        }
        let now = self.now();
        let job = self.rows.job(id)?;
        (job.wait, job.finished_at, job.allowed_failure) =
            (Wait::Nothing, Some(now), finish.allowed);
        (job.error, job.reason) = (finish.error, finish.reason);
        self.set_status(id, Status::Ended(finish.ending))?;
        self.leave_groups(id)?;
        self.leave_slot(id, had_slot)?;
        let Some(node) = node else { return self.end_run(run, finish.ending) };

        if (finish.ending == Ending::Failure || finish.timed_out) && !finish.allowed {
            if self.rows.node((run, node))?.fail_fast && !was_stopped {
                self.tasks.push_front(Task::FailFast { node: (run, node), failed: id });
            }
            if self.rows.run(run)?.rules.cancel_on_failure {
                self.tasks.push_front(Task::CancelRun { run, failed: id });
            }
        }
        self.count_leg(id)
    }

    fn count_leg(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        let (key, counts_as, has_outputs) =
            (job.node_key(), job.counts_as(), job.outputs.is_some());
        let node = self.rows.node(key)?;
        node.open_legs -= 1;
        node.result = node.result.max(counts_as.unwrap_or_default());
        node.has_outputs |= has_outputs;
        if node.open_legs == 0 {
            self.tasks.push_back(Task::CloseNode(key));
        }
        Ok(())
    }
}

impl Job {
    /// Not for a root call, which has no node.
    pub(super) fn node_key(&self) -> NodeKey {
        (self.run, self.node.unwrap_or(-1))
    }

    /// Whether a job that has no ticket has a slot.
    pub(super) fn waits_in_slot(&self) -> bool {
        self.wait == Wait::Group || self.groups_asked > 0
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket {
            run: self.run,
            node: self.node_key().1,
            job: self.id,
            label_set: self.label_set,
            turn: self.turn,
        }
    }
}
