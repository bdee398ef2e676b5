//! What falls due in a run besides attempts: delays, idle batches, and the limits on waiting.

use super::Engine;
use super::jobs::Finish;
use super::state::*;
use crate::error::Result;
use crate::stored::{Start, StateColumns, Wait};

fn hours(seconds: u32) -> u32 {
    seconds / 3600
}

impl Job {
    pub fn delayed_until(&self) -> Option<Time> {
        let since = self.queued_at.filter(|_| self.state == State::Delayed)?;
        Some(match self.policy.start {
            Start::After(seconds) => since.after(seconds),
            // Its policy is damaged, and the claim will fail it.
            _ => since,
        })
    }
}

impl Engine<'_> {
    pub(super) fn review_by(&mut self, run: RunId, time: Time) -> Result<()> {
        let run = self.rows.run(run)?;
        run.review_at = Some(run.review_at.map_or(time, |at| at.min(time)));
        Ok(())
    }

    /// Acts on what is due in a run, sets its next review, and returns how many jobs it moved.
    pub fn review(&mut self, run: RunId) -> Result<usize> {
        let now = self.now();
        let Ok(row) = self.rows.run(run) else { return Ok(0) };
        if row.review_at.is_none_or(|at| at > now) {
            return Ok(0);
        }
        if row.is_held() {
            return self.give_up_on_approval(run);
        }
        let (rules, root) = (row.rules.clone(), row.root);
        let mut moved = self.review_groups(run)?;
        // Jobs that come on offer later have no timer of their own.
        self.rows.run(run)?.review_at = rules.queue_limit.map(|limit| now.after(limit));

        moved += self.review_children(run)?;
        for batch in self.rows.open_batches(run) {
            if self.is_due(run, batch.expires_at, now)? {
                moved += usize::from(self.expire_batch(&batch)?);
            }
        }
        for (id, wait, since) in self.store.timed_jobs(self.rows.run(run)?, now) {
            let limit = match wait {
                Wait::Person => rules.approval_limit,
                Wait::Ticket => rules.queue_limit,
                _ => Some(0),
            };
            if self.is_due(run, limit.map(|limit| since.after(limit)), now)?
                && StateColumns::of(self.rows.job(id)?.state).is_some_and(|it| it.wait == wait)
            {
                self.give_up_waiting(id, wait, limit.unwrap_or_default())?;
                moved += 1;
            }
        }
        let root_job = self.rows.job(root)?;
        let since = root_job.queued_at.filter(|_| !root_job.state.told_to_stop());
        if let Some((limit, since)) = rules.run_limit.zip(since)
            && self.is_due(run, Some(since.after(limit)), now)?
        {
            self.stop(
                &[root],
                &Finish::displaced(format!("its run passed the limit of {} hours", hours(limit))),
            )?;
            moved += 1;
        }
        Ok(moved)
    }

    /// A time that is still to come is noted for the next review.
    fn is_due(&mut self, run: RunId, time: Option<Time>, now: Time) -> Result<bool> {
        match time {
            Some(time) if time > now => self.review_by(run, time).map(|()| false),
            time => Ok(time.is_some()),
        }
    }

    fn give_up_waiting(&mut self, id: JobId, wait: Wait, limit: u32) -> Result<()> {
        let missing = match wait {
            Wait::Person => "nobody approved it",
            Wait::Ticket => "no runner took it",
            _ => return self.move_to_queue(id),
        };
        self.fail_waiting(id, format!("{missing} within {} hours", hours(limit)))
    }
}
