//! Live batches. Joining and closing both happen under the run's lock, so one of them comes first.

use super::Engine;
use super::state::*;
use crate::batching;
use crate::error::Result;
use crate::front_end::Ending;
use crate::stored::{Load, Piece};

/// Seconds that a batch with no lease may go without asking for more.
const SILENCE: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The batch has a running attempt. An earlier call started it, if this one did not.
    Work {
        started: Option<JobId>,
    },
    Wait,
    Done,
}

impl Engine<'_> {
    /// Answers the runner that has completed `job` in `batch`.
    pub fn next_in_batch(&mut self, run: RunId, batch: BatchId, job: JobId) -> Result<Next> {
        // The run may have been pruned since the token was looked up.
        let Ok(linger) = self.rows.run(run).map(|run| run.rules.linger) else {
            return Ok(Next::Done);
        };
        let row = self.rows.batch(batch)?.clone();
        if row.closed || row.last_job != Some(job) {
            return Ok(Next::Done);
        }
        let Some(idle_since) = row.idle_since else { return Ok(Next::Work { started: None }) };
        let packed = row.load.is_none();
        if (packed || row.reserved.is_some())
            && let started @ Some(_) = self.store.start_in_batch(self.rows.run(run)?, &row, job)
        {
            let row = self.rows.batch(batch)?;
            row.jobs += i32::from(packed);
            (row.reserved, row.idle_since, row.expires_at) = (None, None, None);
            return Ok(Next::Work { started });
        }
        // A reserved piece that could not start is throttled by its project's cap.
        if !packed && (row.reserved.is_some() || self.worth_waiting(&row, idle_since, linger)?) {
            self.renew(batch)?;
            return Ok(Next::Wait);
        }
        self.close_batch(batch, true).map(|()| Next::Done)
    }

    fn worth_waiting(&mut self, batch: &Batch, idle_since: Time, linger: f64) -> Result<bool> {
        let (now, key) = (self.now(), (batch.run, batch.node));
        let node = self.rows.node(key)?;
        if node.result > Ending::Success
            || (node.slots != Slots::Unlimited
                && node.active >= node.cap
                && self.store.any_throttled(key))
        {
            return Ok(false);
        }
        if !self.rows.run(batch.run)?.sealed && now < idle_since.after(linger) {
            return Ok(true);
        }
        // Batches that give up spoil the forecast, so it is not made again while they do.
        let unwanted = self.rows.run(batch.run)?.forecast_fresh && !batch.expected;
        if unwanted || self.has_offer_from(key, now.after(-linger))? {
            return Ok(false);
        }
        self.forecast(key)?;
        Ok(self.rows.batch(batch.id)?.expected)
    }

    /// Whether a piece has been on offer since `time` or earlier.
    fn has_offer_from(&mut self, key: NodeKey, time: Time) -> Result<bool> {
        let is_due = |offered: Option<Time>| offered.is_some_and(|offered| offered <= time);
        let run = self.rows.run(key.0)?;
        if is_due(run.oldest_offer) {
            run.oldest_offer = self.store.oldest_offer(key, time);
        }
        Ok(is_due(run.oldest_offer))
    }

    /// A piece may come on offer in this call.
    fn expect_offer(&mut self, run: RunId) -> Result<()> {
        let now = self.now();
        self.rows.run(run)?.oldest_offer.get_or_insert(now);
        Ok(())
    }

    pub(super) fn open_loads(&mut self, run: RunId) -> (Vec<BatchId>, Vec<Load>) {
        self.rows
            .open_batches(run)
            .into_iter()
            .filter_map(|batch| Some((batch.id, batch.load?)))
            .unzip()
    }

    /// Gives a batch to each piece among the legs of a node that was just admitted.
    pub(super) fn place_pieces(&mut self, key: NodeKey, legs: &[JobId]) -> Result<()> {
        let mut pieces = Vec::new();
        for &leg in legs {
            let job = self.rows.job(leg)?;
            pieces.extend(job.policy.piece.clone().map(|piece| (job.leg, leg, piece)));
        }
        if pieces.is_empty() {
            return Ok(());
        }
        pieces.sort_by_key(|(number, ..)| *number);
        self.expect_offer(key.0)?;
        let followed = self.followed_pieces(key)?;
        let (mut batches, mut loads) = self.open_loads(key.0);
        for &batch in &batches {
            let batch = self.rows.batch(batch)?;
            batch.node = key.1;
            batch.expected &= followed.is_some();
        }
        let followed = followed.unwrap_or_default();
        let node = self.rows.node(key)?;
        if node.slots != Slots::Unlimited {
            node.active = batches.len() as i32;
        }
        let placements = batching::place(&mut loads, pieces.iter().map(|(.., piece)| piece));
        batches.extend(self.store.new_batch_ids(loads.len() - batches.len()));
        for ((number, leg, _), placed) in pieces.iter().zip(placements) {
            let Some((&id, load)) = batches.get(placed.batch).zip(loads.get(placed.batch)) else {
                continue;
            };
            if placed.joined {
                let batch = self.rows.batch(id)?;
                batch.jobs += 1;
                (batch.load, batch.reserved) = (Some(load.clone()), Some(*leg));
            } else {
                self.rows.add_batch(Batch::new(id, key, Some(load.clone())));
            }
            self.rows.batch(id)?.expected = followed.contains(number);
            let job = self.rows.job(*leg)?;
            (job.batch, job.placement) = (Some(id), Some(placed.reason));
        }
        Ok(())
    }

    /// A piece that goes again never joins: the batches still open are busy with its own step.
    pub(super) fn open_own_batch(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        let Some(Piece { step, site, phase, workspaces, .. }) = job.policy.piece.clone() else {
            return Ok(());
        };
        let (key, load) = (job.node_key(), Some(Load { site, phase, workspaces, last_step: step }));
        let former = std::mem::replace(&mut job.batch, self.store.new_batch_ids(1).pop());
        job.placement = Some("moved: the batch that it was placed in has closed".to_owned());
        let batch = job.batch;
        // What passed by the former batch also passes by a younger one with the same load.
        let same_load = match former {
            Some(former) => self.rows.batch(former)?.load == load,
            None => false,
        };
        self.rows.run(key.0)?.forecast_fresh &= same_load;
        if let Some(batch) = batch {
            self.rows.add_batch(Batch::new(batch, key, load));
        }
        self.expect_offer(key.0)
    }

    pub(super) fn is_reserved(&mut self, id: JobId) -> Result<bool> {
        let Some(batch) = self.rows.job(id)?.batch else { return Ok(false) };
        Ok(self.rows.batch(batch)?.reserved == Some(id))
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

    /// A piece that did not succeed takes its batch with it.
    pub(super) fn leave_batch(&mut self, id: JobId, had_slot: bool) -> Result<()> {
        let job = self.rows.job(id)?;
        match job.batch {
            Some(batch) if job.status != Status::Ended(Ending::Success) => {
                self.close_batch(batch, had_slot)
            }
            _ => Ok(()),
        }
    }

    fn renew(&mut self, batch: BatchId) -> Result<()> {
        let (now, Batch { run, lease, .. }) = (self.now(), &*self.rows.batch(batch)?);
        let (run, lease) = (*run, *lease);
        let expires_at = now.after(lease.unwrap_or(self.rows.run(run)?.rules.linger.max(SILENCE)));
        self.rows.batch(batch)?.expires_at = Some(expires_at);
        self.review_by(run, expires_at)
    }

    fn close_batch(&mut self, batch: BatchId, had_slot: bool) -> Result<()> {
        let row = self.rows.batch(batch)?;
        if std::mem::replace(&mut row.closed, true) {
            return Ok(());
        }
        (row.reserved, row.idle_since, row.expires_at) = (None, None, None);
        let (key, expected, packed) = ((row.run, row.node), row.expected, row.load.is_none());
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
        for &(id, _) in &moved {
            self.open_own_batch(id)?;
            let workspaces =
                self.rows.job(id)?.policy.piece.as_ref().map_or(0, |piece| piece.workspaces);
            let row = self.rows.batch(batch.id)?;
            row.jobs -= 1;
            row.load.iter_mut().for_each(|load| load.workspaces -= workspaces);
            self.seek_slot(id)?;
        }
        Ok(!moved.is_empty())
    }
}

impl Batch {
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
