//! All that is particular to steps. A step's legs are pieces, and each piece is placed in a batch.
//! The batch, not the piece, takes a slot, and keeps it from one step to the next.

mod forecast;
mod locks;
mod results;

use super::Engine;
use super::job_state::Transition;
use super::state::*;
use crate::batching;
use crate::error::Result;
use crate::front_end::Ending;
use crate::plan::Leg;
use crate::stored::Load;

impl Leg {
    pub(super) fn is_piece(&self) -> bool {
        self.policy.piece.is_some()
    }

    /// Its place in the order that its node's legs are offered in, given its place as written.
    pub(super) fn offer_order(&self, written: u32) -> u32 {
        self.policy.piece.as_ref().map_or(written, |piece| piece.rank)
    }
}

impl Job {
    /// True of a piece once it has been placed.
    pub(super) fn slot_is_its_batchs(&self) -> bool {
        self.placement.is_some()
    }
}

impl Engine<'_> {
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
        self.ask_for_one_approval(key.0, legs)?;
        self.expect_offer(key.0)?;
        let followed = self.followed_pieces(key)?;
        let (mut batches, mut loads) = self.open_loads(key.0);
        if pieces.iter().any(|(.., piece)| piece.safeguards.is_break()) {
            loads.clear();
            batches.drain(..).try_for_each(|batch| self.close_batch(batch, true))?;
        }
        for &batch in &batches {
            let batch = self.rows.batch(batch)?;
            batch.node = key.1;
            batch.expected &= followed.is_some();
        }
        let followed = followed.unwrap_or_default();
        self.inherit_slots(key, batches.len())?;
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

    /// The pieces of a step wait for a person all together or not at all, so no batch and no lock
    /// is kept meanwhile. A re-run may bring one that was cancelled before the others were approved.
    fn ask_for_one_approval(&mut self, run: RunId, legs: &[JobId]) -> Result<()> {
        self.rows.run(run)?.has_manual = false;
        let mut approved = true;
        for &leg in legs {
            approved &= self.rows.job(leg)?.played;
        }
        legs.iter().try_for_each(|&leg| self.rows.job(leg).map(|job| job.played = approved))
    }

    /// Plays every piece of this one's step that waits for a person.
    pub(super) fn approve_step(&mut self, id: JobId) -> Result<()> {
        let key = self.rows.job(id)?.node_key();
        self.expect_offer(key.0)?;
        for leg in self.legs_in_state(key, State::Manual { groups: 0 })? {
            self.rows.job(leg)?.played = true;
            self.move_to_queue(leg)?;
        }
        // From here on, a run with no ticket waits for a lock, a batch or a step, and not for a person.
        self.rows.run(key.0)?.has_manual = false;
        self.set_run_status(key.0, Status::Queued)
    }

    /// For a piece that is retried. It cannot join an open batch, as each has a piece of its step.
    pub(super) fn open_own_batch(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        let Some(piece) = &job.policy.piece else { return Ok(()) };
        let (key, load) = (job.node_key(), Some(Load::of(piece)));
        let former = std::mem::replace(&mut job.batch, self.store.new_batch_ids(1).pop());
        job.placement = Some("moved: the batch that it was placed in has closed".to_owned());
        let batch = job.batch;
        // The forecast still holds if the load is equal: pieces that did not fit the old batch will
        // not fit the new one.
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

    /// A piece that did not succeed closes its batch.
    pub(super) fn leave_batch(&mut self, id: JobId, had_slot: bool) -> Result<()> {
        let job = self.rows.job(id)?;
        match job.batch {
            Some(batch) if job.state.status() != Status::Ended(Ending::Success) => {
                self.close_batch(batch, had_slot)
            }
            _ => Ok(()),
        }
    }

    /// Whether an idle batch should stay open for a piece that may still come.
    pub(super) fn worth_waiting(&mut self, batch: &Batch) -> Result<bool> {
        // The next step cannot begin while another piece of this one waits for a lock.
        let has_lock = batch.load.as_ref().is_some_and(|load| load.began_with_lock);
        Ok(self.expects_piece(batch)? && !(has_lock && self.store.waits_for_lock(batch.run)))
    }

    fn expects_piece(&mut self, batch: &Batch) -> Result<bool> {
        let linger = self.rows.run(batch.run)?.rules.linger;
        let (now, key) = (self.now(), (batch.run, batch.node));
        let node = self.rows.node(key)?;
        if node.result > Ending::Success
            || (node.slots != Slots::Unlimited
                && node.active >= node.cap
                && self.store.any_throttled(key))
        {
            return Ok(false);
        }
        let lingers = batch.idle_since.is_some_and(|since| now < since.after(linger));
        if !self.rows.run(batch.run)?.sealed && lingers {
            return Ok(true);
        }
        // While a piece is overdue, idle batches close one after another. Each would outdate the
        // forecast, so that is tested first, and the forecast is not made again for each.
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

    /// Notes that a piece may come on offer now.
    pub(super) fn expect_offer(&mut self, run: RunId) -> Result<()> {
        let now = self.now();
        self.rows.run(run)?.oldest_offer.get_or_insert(now);
        Ok(())
    }

    fn open_loads(&mut self, run: RunId) -> (Vec<BatchId>, Vec<Load>) {
        self.rows
            .open_batches(run)
            .into_iter()
            .filter_map(|batch| Some((batch.id, batch.load?)))
            .unzip()
    }

    /// Gives a new batch to a reserved piece whose own has closed.
    pub(super) fn move_piece_out(&mut self, id: JobId, closed: BatchId) -> Result<()> {
        self.open_own_batch(id)?;
        let workspaces = self.rows.job(id)?.policy.piece.as_ref().map_or(0, |it| it.workspaces);
        let batch = self.rows.batch(closed)?;
        batch.jobs -= 1;
        if let Some(load) = &mut batch.load {
            load.workspaces = load.workspaces.saturating_sub(workspaces);
        }
        self.transition(id, Transition::LoseSlot)?;
        self.move_to_slot(id)
    }
}
