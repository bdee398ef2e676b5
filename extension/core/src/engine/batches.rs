//! Batches: one runner taking several jobs in a row. A job joins a batch, and a batch closes, only
//! under the run's lock, so no job can join a batch that has just closed.

use super::Engine;
use super::state::*;

use crate::error::Result;
use crate::stored::Load;

/// Seconds that a batch with no lease may go without asking for more.
const SILENCE: f64 = 60.0;

/// What to do for a runner that asks for the next job of its batch.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Try to start the batch's reserved piece, or a leg like its last one. Then call `tried_next`.
    Start(Box<Batch>),
    /// The batch has a running attempt.
    Work,
    Wait,
    Done,
}

/// What came of `Next::Start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tried {
    Started,
    Nothing,
    /// The runner may get no further job of this batch.
    RunnerLeaves,
}

impl Engine<'_> {
    /// Answers the runner that has completed `job` in `batch`.
    pub fn next_in_batch(&mut self, run: RunId, batch: BatchId, job: JobId) -> Result<Next> {
        // The run may have been pruned since the token was looked up.
        if self.rows.run(run).is_err() {
            return Ok(Next::Done);
        }
        let row = self.rows.batch(batch)?;
        Ok(if row.closed || row.last_job != Some(job) {
            Next::Done
        } else if row.idle_since.is_none() {
            Next::Work
        } else {
            Next::Start(Box::new(row.clone()))
        })
    }

    /// Follows `Next::Start`, and never gives it again.
    pub fn tried_next(&mut self, batch: &Batch, tried: Tried) -> Result<Next> {
        match tried {
            Tried::Started => {
                let row = self.rows.batch(batch.id)?;
                row.jobs += i32::from(row.is_packed());
                (row.reserved, row.idle_since, row.expires_at) = (None, None, None);
                Ok(Next::Work)
            }
            // A reserved piece that could not start waits for room under a limit.
            Tried::Nothing
                if !batch.is_packed()
                    && (batch.reserved.is_some() || self.worth_waiting(batch)?) =>
            {
                self.renew(batch.id).map(|()| Next::Wait)
            }
            _ => self.expire_batch(batch).map(|_| Next::Done),
        }
    }

    /// Makes the attempt's batch idle. A batch of packed legs closes if it is full or lost its runner.
    pub(super) fn attempt_left_batch(
        &mut self,
        id: JobId,
        attempt: &Attempt,
        reported: bool,
    ) -> Result<()> {
        let Some(batch) = attempt.batch else { return Ok(()) };
        let now = self.now();
        let size = self.rows.job(id)?.policy.pack.as_ref().map(|pack| pack.size);
        let row = self.rows.batch(batch)?;
        (row.runner, row.lease, row.last_job) =
            (Some(attempt.runner.clone()), attempt.lease, Some(id));
        if row.closed || size.is_some_and(|size| !reported || row.jobs as u32 >= size) {
            return self.close_batch(batch, true);
        }
        row.idle_since = Some(now);
        self.renew(batch)
    }

    fn renew(&mut self, batch: BatchId) -> Result<()> {
        let (now, Batch { run, lease, .. }) = (self.now(), &*self.rows.batch(batch)?);
        let (run, lease) = (*run, *lease);
        let expires_at = now.after(lease.unwrap_or(self.rows.run(run)?.rules.linger.max(SILENCE)));
        self.rows.batch(batch)?.expires_at = Some(expires_at);
        self.review_by(run, expires_at)
    }

    pub(super) fn close_batch(&mut self, batch: BatchId, had_slot: bool) -> Result<()> {
        let row = self.rows.batch(batch)?;
        if std::mem::replace(&mut row.closed, true) {
            return Ok(());
        }
        (row.reserved, row.idle_since, row.expires_at) = (None, None, None);
        let (key, expected, packed) = ((row.run, row.node), row.expected, row.is_packed());
        self.rows.run(key.0)?.forecast_fresh &= !expected;
        if packed || self.rows.node(key)?.slots == Slots::Unlimited {
            return Ok(());
        }
        self.expect_offer(key.0)?;
        self.free_slot(key, had_slot)
    }

    /// For a run that has ended or is cancelled.
    pub(super) fn close_batches(&mut self, run: RunId) -> Result<()> {
        let row = self.rows.run(run)?;
        row.forecast_fresh = false;
        if row.has_batches {
            for batch in self.rows.open_batches(run) {
                self.close_batch(batch.id, true)?;
            }
        }
        Ok(())
    }

    /// Closes a batch whose runner takes no more. Returns whether a reserved piece was moved.
    pub(super) fn expire_batch(&mut self, batch: &Batch) -> Result<bool> {
        let moved = self.withdraw(batch.reserved.as_slice())?.withdrawn;
        self.close_batch(batch.id, true)?;
        moved.iter().try_for_each(|&id| self.move_piece_out(id, batch.id))?;
        Ok(!moved.is_empty())
    }
}

impl Batch {
    /// Whether it carries legs of a matrix rather than pieces of steps.
    pub fn is_packed(&self) -> bool {
        self.load.is_none()
    }

    pub fn new(id: BatchId, (run, node): NodeKey, load: Option<Load>) -> Self {
        Self {
            id,
            run,
            node,
            load,
            jobs: 1,
            closed: false,
            runner: None,
            lease: None,
            last_job: None,
            reserved: None,
            expected: false,
            idle_since: None,
            expires_at: None,
        }
    }
}
