//! `max-parallel`: a job is offered only while its node has a slot, so a claim need not count.

use std::collections::BTreeMap;

use super::Engine;
use super::state::*;
use super::store::Offer;
use crate::error::Result;

impl Engine<'_> {
    pub(super) fn seek_slot(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        if job.node.is_none() {
            return self.proceed(id);
        }
        let (key, ticket) = (job.node_key(), job.ticket());
        if self.is_reserved(id)? {
            self.rows.job(id)?.wait = Wait::Ticket;
            self.offers.push(Ticket { label_set: RESERVED, ..ticket });
            return Ok(());
        }
        let node = self.rows.node(key)?;
        match node.slots {
            Slots::Unlimited => return self.proceed(id),
            Slots::Pooled | Slots::Pinned if node.throttled == 0 && node.active < node.cap => {
                node.active += 1;
                return self.proceed(id);
            }
            Slots::Pooled | Slots::Pinned => node.throttled += 1,
            Slots::Mixed => {}
        }
        self.throttled.push((ticket, node.slots));
        self.rows.job(id)?.wait = Wait::Ticket;
        self.refills.insert(key);
        Ok(())
    }

    /// A piece's slot is its batch's, and lasts until that closes.
    pub(super) fn leave_slot(&mut self, id: JobId, had_slot: bool) -> Result<()> {
        let job = self.rows.job(id)?;
        match job.node {
            None => Ok(()),
            Some(_) if job.policy.piece.is_some() => self.leave_batch(id, had_slot),
            Some(node) => {
                let key = (job.run, node);
                self.free_slot(key, had_slot)
            }
        }
    }

    pub(super) fn free_slot(&mut self, key: NodeKey, had_slot: bool) -> Result<()> {
        let node = self.rows.node(key)?;
        if node.slots != Slots::Unlimited {
            node.active -= i32::from(had_slot);
            self.refills.insert(key);
        }
        Ok(())
    }

    /// Takes back the tickets of queued jobs. Returns those it got, each with whether it had a slot;
    /// the others were claimed, and their runners are told to stop.
    pub(super) fn withdraw(&mut self, ids: &[JobId]) -> Result<Vec<(JobId, bool)>> {
        const CANCEL_TIMEOUT: u32 = 5 * 60;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.write_tickets()?;
        let now = self.now();
        let mut withdrawn = Vec::new();
        for &id in ids {
            let reserved = self.is_reserved(id)?;
            let job = self.rows.job(id)?;
            let found = self.store.withdraw(
                job.ticket(),
                now.after(job.policy.cancel_timeout.unwrap_or(CANCEL_TIMEOUT)),
            );
            let key = job.node_key();
            let node = self.rows.node(key)?;
            let mixed = node.slots == Slots::Mixed;
            match found {
                Found::Claimed(feed_position) => {
                    let run = self.rows.run(key.0)?;
                    run.feed_position = run.feed_position.max(feed_position);
                    continue;
                }
                Found::Throttled if !mixed => node.throttled -= 1,
                _ => {}
            }
            withdrawn.push((id, reserved || (found == Found::Offered && !mixed)));
        }
        Ok(withdrawn)
    }

    /// Gives free slots to throttled legs.
    pub(super) fn refill(&mut self) -> Result<()> {
        self.write_tickets()?;
        let mut counts = BTreeMap::new();
        for key in std::mem::take(&mut self.refills) {
            let node = self.rows.node(key)?;
            let free = node.cap - node.active;
            if node.slots == Slots::Mixed && free > 0 && node.open_legs > 0 {
                self.store.offer_mixed(self.rows.run(key.0)?, key.1, free);
            } else if let count @ 1.. = free.min(node.throttled) {
                node.throttled -= count;
                node.active += count;
                counts.insert(key, count);
            }
        }
        let mut pinned = Vec::new();
        for ticket in self.store.pop_throttled(counts) {
            match self.rows.node((ticket.run, ticket.node))?.slots {
                Slots::Pinned => {
                    // It has a slot and no ticket, as one that waits for a group has.
                    self.rows.job(ticket.job)?.wait = Wait::Group;
                    pinned.push(ticket);
                }
                _ => self.offers.push(ticket),
            }
        }
        pinned.sort_by(|a, b| a.turn.total_cmp(&b.turn));
        pinned.into_iter().try_for_each(|ticket| self.granted(ticket.run, ticket.job))
    }

    pub(super) fn write_tickets(&mut self) -> Result<()> {
        self.store.throttle(&std::mem::take(&mut self.throttled));
        let offers = self
            .offers
            .drain(..)
            .map(|ticket| Ok(Offer { ticket, run: self.rows.locked_run(ticket.run)? }));
        self.store.offer(&offers.collect::<Result<Vec<_>>>()?);
        Ok(())
    }
}
