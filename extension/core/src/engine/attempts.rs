//! The end of an attempt: reported by its runner, run out, or handed back.

use super::job_state::Transition;
use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::error::Result;
use crate::front_end::Ending;
use crate::stored::Cause;

/// After this many claims with no heartbeat the job fails, as it may be what kills its runners.
const BOUNCES: i32 = 5;

/// An attempt whose row was just removed, under its run's lock.
pub struct Ended {
    pub attempt: Attempt,

    /// `None` if its lease or deadline ran out.
    pub report: Option<Report>,
}

#[derive(Clone, Default)]
pub struct Report {
    pub ending: Ending,
    /// JSON text; `None` for no outputs.
    pub outputs: Option<String>,
    pub exit_code: Option<i32>,
    /// The kind of failure, for `Retry::reasons`.
    pub reason: Option<&'static str>,
    pub message: Option<String>,
}

impl Engine<'_> {
    /// Records every attempt before any consequence is drawn: fail-fast must not look for the
    /// attempt of a leg that ended in the same call.
    pub fn end_attempts(&mut self, ended: Vec<Ended>) -> Result<()> {
        let mut retries = Vec::new();
        self.rows
            .load_jobs_and_nodes(&ended.iter().map(|ended| ended.attempt.job).collect::<Vec<_>>());
        for Ended { attempt, report } in ended {
            let id = attempt.job;
            self.record_attempt(&attempt, report.is_some())?;
            let goes_again = match report {
                Some(report) => self.reported(id, report)?,
                None => self.ran_out(id, &attempt)?,
            };
            retries.extend(goes_again.then_some(id));
        }
        for id in retries {
            if !self.rows.job(id)?.state.has_ended() {
                self.open_own_batch(id)?;
                self.move_to_queue(id)?;
            }
        }
        let closing = self.tasks.iter().filter_map(|task| match task {
            Task::CloseNode(key) => Some(*key),
            _ => None,
        });
        self.rows.load_links_and_callers(&Vec::from_iter(closing));
        Ok(())
    }

    /// Copies the attempt into its job. Only after a report may its runner go on with its batch.
    pub(super) fn record_attempt(&mut self, attempt: &Attempt, is_reported: bool) -> Result<()> {
        self.note_claim(attempt)?;
        let job = self.rows.job(attempt.job)?;
        (job.attempt, job.batch, job.started_at) =
            (attempt.number, attempt.batch, Some(attempt.started_at));
        (job.runner, job.token) = (Some(attempt.runner.clone()), Some(attempt.token.clone()));
        if !job.state.told_to_stop() {
            self.transition(attempt.job, Transition::KeepSlot)?;
        }
        self.attempt_left_batch(attempt.job, attempt, is_reported)
    }

    /// Takes back a job whose attempt was just removed, as if it had not been claimed.
    pub fn release(&mut self, attempt: &Attempt) -> Result<()> {
        let id = attempt.job;
        self.note_claim(attempt)?;
        if let Some(batch) = attempt.batch {
            self.close_batch(batch, true)?;
        }
        let job = self.rows.job(id)?;
        if job.state.told_to_stop() {
            let finish = Finish::like(job);
            return self.end_cancelled(id, &finish);
        }
        let (node, is_piece) = (job.node_key(), job.slot_is_its_batchs());
        self.change_status(id, Transition::KeepSlot)?;
        match attempt.batch {
            Some(batch) if is_piece => return self.move_piece_out(id, batch),
            Some(batch) => self.rows.batch(batch)?.jobs -= 1,
            None => {}
        }
        // An offer of such a node holds no slot.
        if self.rows.node(node)?.slots == Slots::Mixed {
            self.start_over(id)?;
            return self.move_to_slot(id);
        }
        self.move_to_offer(id)
    }

    /// Claims write no run, so the run learns of one when its attempt ends.
    fn note_claim(&mut self, attempt: &Attempt) -> Result<()> {
        let run = self.rows.job(attempt.job)?.run;
        let run = self.rows.run(run)?;
        run.feed_position = run.feed_position.max(attempt.feed_position);
        run.started_at =
            Some(run.started_at.map_or(attempt.started_at, |at| at.min(attempt.started_at)));
        Ok(())
    }

    /// True if the job is to be queued again.
    fn reported(&mut self, id: JobId, report: Report) -> Result<bool> {
        let job = self.rows.job(id)?;
        (job.reported, job.exit_code) = (Some(report.ending), report.exit_code);
        job.message = report.message;
        let finish = if report.ending == Ending::Cancelled {
            Finish::like(job)
        } else {
            Finish::plain(report.ending)
        };
        let finish = job.policy.damage.clone().map_or(finish, Finish::failed);
        let refused =
            report.outputs.map(|outputs| self.keep_outputs(id, outputs)).transpose()?.flatten();
        let finish = refused.map_or_else(|| self.keep_results(id, finish), Ok)?;
        self.conclude(id, finish, Cause::Reported, report.reason)
    }

    fn ran_out(&mut self, id: JobId, attempt: &Attempt) -> Result<bool> {
        let job = self.rows.job(id)?;
        if job.state.told_to_stop() {
            let finish = Finish::like(job);
            let error =
                finish.error.clone().or_else(|| Some("its runner did not stop in time".to_owned()));
            self.conclude(id, Finish { error, ..finish }, Cause::RunnerLost, None)
        } else if let Some(damage) = attempt.damage.clone().or_else(|| job.policy.damage.clone()) {
            self.end_job(id, Finish::failed(damage)).map(|()| false)
        } else if !attempt.lease_ran_out() {
            let ending =
                if job.policy.timeout_cancels { Ending::Cancelled } else { Ending::Failure };
            let error = format!(
                "it passed its timeout of {} seconds",
                job.policy.timeout.unwrap_or_default()
            );
            self.conclude(
                id,
                Finish { ending, timed_out: true, ..Finish::failed(error) },
                Cause::TimedOut,
                None,
            )
        } else if attempt.acknowledged {
            self.conclude(
                id,
                Finish::failed("its runner was lost: the lease ran out after the work had begun"),
                Cause::RunnerLost,
                None,
            )
        } else if job.bounces + 1 >= BOUNCES {
            let error = format!(
                "it was claimed {BOUNCES} times, and each lease ran out unacknowledged, with no heartbeat"
            );
            self.fail_unstarted(id, error).map(|()| false)
        } else {
            job.bounces += 1;
            self.set_aside(
                id,
                Finish::displaced("its lease ran out before the first heartbeat".to_owned()),
            )?;
            self.bounce(id)
        }
    }

    fn conclude(
        &mut self,
        id: JobId,
        finish: Finish,
        cause: Cause,
        reason: Option<&str>,
    ) -> Result<bool> {
        let finish = self.name_failed_workspaces(id, finish)?;
        let job = self.rows.job(id)?;
        let listed = |codes: &[i32]| job.exit_code.is_some_and(|code| codes.contains(&code));
        let (retry, failed) = (&job.policy.retry, finish.ending == Ending::Failure);
        if failed
            && !job.state.told_to_stop()
            && (job.retries as u32) < retry.max
            && (retry.covers(cause, reason) || listed(&retry.exit_codes))
        {
            job.retries += 1;
            self.set_aside(id, finish)?;
            return self.start_over(id);
        }
        self.end_by_policy(id, finish).map(|()| false)
    }

    /// Work that never began goes back on offer, and keeps its concurrency groups.
    fn bounce(&mut self, id: JobId) -> Result<bool> {
        let job = self.rows.job(id)?;
        if job.state.groups() == 0 {
            return self.start_over(id);
        }
        self.announce(id, Status::Queued.as_str())?;
        self.move_to_offer(id).map(|()| false)
    }

    /// Makes the job give up its slot and its groups, so that it can be queued again.
    fn start_over(&mut self, id: JobId) -> Result<bool> {
        let former = self.rows.job(id)?.state;
        self.transition(id, Transition::LoseSlot)?;
        self.give_back(id, former).map(|()| true)
    }

    /// Moves the attempt that just ended into the job's history.
    fn set_aside(&mut self, id: JobId, finish: Finish) -> Result<()> {
        self.forget_unfinished_workspaces(id)?;
        let now = self.now();
        let job = self.rows.job(id)?;
        let past = Job { error: finish.error, finished_at: Some(now), ..job.clone() };
        (job.runner, job.token, job.reported, job.exit_code, job.outputs, job.started_at) =
            (None, None, None, None, None, None);
        job.message = None;
        if !job.slot_is_its_batchs() {
            job.batch = None;
        }
        self.rows.job_event(&past, "retried", past.error.clone());
        self.rows.keep_past_attempt(past, finish.ending)
    }
}
