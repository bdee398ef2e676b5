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
    /// Try to start a job, and then tell `Engine::tried_next` whether that worked.
    Start(Wanted),
    /// The batch has a running attempt.
    Work,
    Wait,
    Done,
}

/// The job that a batch may start: its reserved piece, or else a leg like its last one.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub batch: Batch,
    pub project: ProjectId,
    pub capped: bool,
}

impl Engine<'_> {
    /// Answers the runner that has completed `job` in `batch`.
    pub fn next_in_batch(&mut self, run: RunId, batch: BatchId, job: JobId) -> Result<Next> {
        // The run may have been pruned since the token was looked up.
        let Ok(&mut Run { project, capped, .. }) = self.rows.run(run) else {
            return Ok(Next::Done);
        };
        let row = self.rows.batch(batch)?;
        if row.closed || row.last_job != Some(job) {
            Ok(Next::Done)
        } else if row.idle_since.is_none() {
            Ok(Next::Work)
        } else if row.is_packed() || row.reserved.is_some() {
            Ok(Next::Start(Wanted { batch: row.clone(), project, capped }))
        } else {
            self.tried_next(batch, false)
        }
    }

    /// Follows `Next::Start`, and never gives it again.
    pub fn tried_next(&mut self, batch: BatchId, started: bool) -> Result<Next> {
        let row = self.rows.batch(batch)?;
        if started {
            row.jobs += i32::from(row.is_packed());
            (row.reserved, row.idle_since, row.expires_at) = (None, None, None);
            return Ok(Next::Work);
        }
        // A reserved piece that could not start waits for room under its project's cap.
        let row = row.clone();
        if !row.is_packed() && (row.reserved.is_some() || self.worth_waiting(&row)?) {
            return self.renew(batch).map(|()| Next::Wait);
        }
        self.close_batch(batch, true).map(|()| Next::Done)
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

    /// Closes a batch whose runner has stopped asking. Returns whether a reserved piece was moved.
    pub(super) fn expire_batch(&mut self, batch: &Batch) -> Result<bool> {
        let moved = self.withdraw(batch.reserved.as_slice())?;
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
