//! A job's way from admitted to ended: a person or a delay, locks, a slot, concurrency groups, an offer.

use super::job_state::Transition;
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

fn message(text: impl Into<String>) -> String {
    budget::shortened(text.into(), budget::MESSAGE_CHARS)
}

impl Finish {
    pub fn plain(ending: Ending) -> Self {
        Self { ending, error: None, reason: None, allowed: false, timed_out: false }
    }

    pub fn failed(error: impl Into<String>) -> Self {
        Self { error: Some(message(error)), ..Self::plain(Ending::Failure) }
    }

    pub fn skipped(reason: String) -> Self {
        Self { reason: Some(message(reason)), ..Self::plain(Ending::Skipped) }
    }

    pub fn cancelled(reason: impl Into<String>) -> Self {
        Self { reason: Some(message(reason)), ..Self::plain(Ending::Cancelled) }
    }

    /// A cancel that nobody asked for, so its reason is the job's `error` as well.
    pub fn displaced(reason: String) -> Self {
        Self { error: Some(message(&reason)), ..Self::cancelled(reason) }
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
    /// For a job whose node was admitted: it goes on to wait for a delay, a person or a slot.
    pub(super) fn move_to_first_wait(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        let job = self.rows.job(id)?;
        if job.state != State::Blocked {
            return Ok(());
        }
        if let Some(error) = job.fails_at_once() {
            return self.end_job(id, Finish::failed(error));
        }
        job.queued_at = Some(now);
        let run = job.run;
        match job.policy.start {
            Start::After(_) | Start::Played | Start::Optional if job.played => {
                self.move_to_queue(id)
            }
            Start::AtOnce | Start::After(0) => self.move_to_queue(id),
            Start::After(seconds) => {
                self.transition(id, Transition::Delay)?;
                self.review_by(run, now.after(seconds))
            }
            Start::Approved | Start::Played => {
                let joins_groups_first =
                    job.policy.start == Start::Approved && !job.policy.concurrency.is_empty();
                self.rows.run(run)?.has_manual = true;
                self.change_status(id, Transition::WaitForPerson)?;
                if joins_groups_first { self.move_to_slot(id) } else { Ok(()) }
            }
            Start::Optional => {
                self.change_status(id, Transition::MakeOptional)?;
                self.count_leg(id)
            }
        }
    }

    /// For a job that no longer waits for its needs, a delay or a person. One that was just
    /// approved may be throttled or pending already, and then stays where it is.
    pub(super) fn move_to_queue(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        self.rows.job(id)?.queued_at = Some(now);
        match self.change_status(id, Transition::Queue)? {
            State::WithoutSlot { .. } => self.move_to_locks(id),
            State::WithSlot { .. } => self.move_to_offer(id),
            _ => Ok(()),
        }
    }

    /// For a job that has its slot. It joins its groups on the way, and may have to wait for one.
    /// A caller starts its scope instead of going on offer.
    pub(super) fn move_to_offer(&mut self, id: JobId) -> Result<()> {
        if !self.join_groups(id)? {
            return Ok(());
        }
        let job = self.rows.job(id)?;
        if job.is_caller() {
            self.start_scope(id)
        } else if job.goes_back_to_child() {
            self.await_child_again(id)
        } else if job.state.status() == Status::Manual {
            self.transition(id, Transition::WaitForPerson).map(drop)
        } else {
            self.offers.push(job.ticket());
            self.transition(id, Transition::GetTicket).map(drop)
        }
    }

    /// A transition that readers of the feed hear of.
    pub(super) fn change_status(&mut self, id: JobId, transition: Transition) -> Result<State> {
        let state = self.transition(id, transition)?;
        self.announce(id, state.status().as_str()).map(|()| state)
    }

    pub(super) fn announce(&mut self, id: JobId, change: &'static str) -> Result<()> {
        let job = self.rows.job(id)?;
        if !job.is_caller() {
            let detail = job.error.clone().or_else(|| job.reason.clone());
            let event = Event::of_job(job, change, detail);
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
        let has_ticket =
            matches!(self.rows.job(id)?.state, State::Ticketed { .. } | State::Stopping { .. });
        if has_ticket && let Some((_, attempt)) = self.withdraw(&[id])?.claimed.pop() {
            return self.stop_attempt(id, attempt, &Finish::failed(error));
        }
        self.fail_unstarted(id, error)
    }

    /// Fails a job that never got to run. If it may fail, it may fail this way too.
    pub(super) fn fail_unstarted(&mut self, id: JobId, error: String) -> Result<()> {
        let allow = &self.rows.job(id)?.policy.allow;
        let allowed = matches!(allow, Allow::Failure | Allow::FailureOrCancel);
        self.end_job(id, Finish { allowed, ..Finish::failed(error) })
    }

    /// Like `end_job`, with the job's policy deciding whether the ending is allowed.
    pub(super) fn end_by_policy(&mut self, id: JobId, finish: Finish) -> Result<()> {
        let allowed = self.rows.job(id)?.allows(&finish);
        self.end_job(id, Finish { allowed, ..finish })
    }

    /// Ends a job that has no ticket or attempt any more.
    pub(super) fn end_job(&mut self, id: JobId, mut finish: Finish) -> Result<()> {
        let job = self.rows.job(id)?;
        let (run, node, is_caller, before) = (job.run, job.node, job.is_caller(), job.state);
        if is_caller && !before.runs_scope() {
            let worst = self.abandon_scope(id, &finish)?;
            if finish.ending == Ending::Skipped && worst > Ending::Success {
                finish.ending = worst;
            }
        }
        if is_caller
            && finish.error.is_some()
            && (node.is_none() || finish.ending == Ending::Failure)
        {
            // A caller is not listed, so the run shows its error.
            self.rows.run(run)?.error.clone_from(&finish.error);
        }
        let now = self.now();
        let job = self.rows.job(id)?;
        (job.finished_at, job.allowed_failure) = (Some(now), finish.allowed);
        (job.error, job.reason) = (finish.error, finish.reason);
        self.change_status(id, Transition::End(finish.ending))?;
        self.give_back(id, before)?;
        let Some(node) = node else { return self.end_run(run, finish.ending) };

        if (finish.ending == Ending::Failure || finish.timed_out) && !finish.allowed {
            // A runner may report as a failure what was only its being told to stop.
            let was_stopped = matches!(before, State::Stopping { .. });
            if self.rows.node((run, node))?.fail_fast && !was_stopped {
                self.tasks.push_front(Task::FailFast { node: (run, node), failed: id });
            }
            if self.rows.run(run)?.rules.cancel_on_failure {
                self.tasks.push_front(Task::CancelRun { run, failed: id });
            }
        }
        self.count_leg(id)
    }

    /// Frees the locks, the groups and the slot that the job had in its `former` state.
    pub(super) fn give_back(&mut self, id: JobId, former: State) -> Result<()> {
        self.leave_locks(id, former)?;
        if former.groups() > 0 {
            self.leave_groups(id)?;
        }
        let job = self.rows.job(id)?;
        let key = job.node_key();
        match job.node {
            None => Ok(()),
            Some(_) if job.slot_is_its_batchs() => self.leave_batch(id, former.holds_slot()),
            Some(_) => self.free_slot(key, former.holds_slot()),
        }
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
    /// Not for a run's root, which has no node.
    pub(super) fn node_key(&self) -> NodeKey {
        (self.run, self.node.unwrap_or(-1))
    }

    /// The error that it fails with as soon as its node is admitted.
    pub(super) fn fails_at_once(&self) -> Option<String> {
        self.plan_error.clone().or_else(|| self.policy.damage.clone())
    }

    /// Whether ending like this counts as a success.
    fn allows(&self, finish: &Finish) -> bool {
        let failed = finish.ending == Ending::Failure;
        match &self.policy.allow {
            Allow::Nothing => false,
            Allow::Failure => failed || finish.timed_out,
            Allow::FailureOrCancel => finish.ending > Ending::Success,
            Allow::ExitCodes(codes) => {
                failed && self.exit_code.is_some_and(|it| codes.contains(&it))
            }
        }
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket {
            run: self.run,
            node: self.node_key().1,
            job: self.id,
            label_set: self.label_set,
            place: self.place,
        }
    }
}
