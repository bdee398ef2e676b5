//! `max-parallel`: a job is offered only while its node has a slot, so a claim need not count.
//! Only this file changes `Node::active`.

use std::collections::BTreeMap;

use super::Engine;
use super::job_state::Transition;
use super::state::*;
use super::store::{Changes, Offer, Store};
use crate::error::Result;

/// For a claim of a leg of a `Slots::Mixed` node, whose run must be locked. If a slot is free and
/// `take_ticket` succeeds, the leg gets the slot. `None` if no slot is free.
pub fn claim_mixed_slot(
    store: &dyn Store,
    key: NodeKey,
    take_ticket: impl FnOnce() -> bool,
) -> Option<bool> {
    let mut node = store.nodes(&[key]).pop().filter(|node| node.active < node.cap)?;
    if !take_ticket() {
        return Some(false);
    }
    node.active += 1;
    store.save(&Changes { nodes: vec![&node], ..Changes::default() });
    if node.active == node.cap {
        store.retract_mixed(key);
    }
    Some(true)
}

#[derive(Default)]
pub(super) struct Withdrawal {
    pub withdrawn: Vec<JobId>,
    /// A claim had these tickets first. Their runners are told to stop.
    pub claimed: Vec<(JobId, LiveAttempt)>,
}

impl Engine<'_> {
    /// Gives the job a slot and moves it on, or else throttles it.
    pub(super) fn move_to_slot(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        let (key, ticket) = (job.node_key(), job.ticket());
        if job.node.is_none() {
            return self.move_on_with_slot(id);
        }
        if self.is_reserved(id)? {
            self.offers.push(Ticket { label_set: RESERVED, ..ticket });
            return self.transition(id, Transition::GetTicket).map(drop);
        }
        let node = self.rows.node(key)?;
        match node.slots {
            Slots::Unlimited => return self.move_on_with_slot(id),
            Slots::Pooled | Slots::Pinned if node.throttled == 0 && node.active < node.cap => {
                node.active += 1;
                return self.move_on_with_slot(id);
            }
            Slots::Pooled | Slots::Pinned => node.throttled += 1,
            Slots::Mixed => {}
        }
        self.throttled.push((ticket, node.slots));
        self.refills.insert(key);
        self.transition(id, Transition::GetTicket).map(drop)
    }

    pub(super) fn move_on_with_slot(&mut self, id: JobId) -> Result<()> {
        self.transition(id, Transition::KeepSlot)?;
        self.move_to_offer(id)
    }

    pub(super) fn free_slot(&mut self, key: NodeKey, had_slot: bool) -> Result<()> {
        let node = self.rows.node(key)?;
        if node.slots != Slots::Unlimited {
            node.active -= i32::from(had_slot);
            self.refills.insert(key);
        }
        Ok(())
    }

    /// A step starts with some slots in use: those of the batches that earlier steps left open.
    pub(super) fn inherit_slots(&mut self, key: NodeKey, in_use: usize) -> Result<()> {
        let node = self.rows.node(key)?;
        if node.slots != Slots::Unlimited {
            node.active = in_use as i32;
        }
        Ok(())
    }

    /// Takes back the tickets of queued jobs.
    pub(super) fn withdraw(&mut self, ids: &[JobId]) -> Result<Withdrawal> {
        const CANCEL_TIMEOUT: u32 = 5 * 60;
        let mut withdrawal = Withdrawal::default();
        if ids.is_empty() {
            return Ok(withdrawal);
        }
        self.write_tickets()?;
        let now = self.now();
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
                Found::Claimed(attempt) => {
                    let run = self.rows.run(key.0)?;
                    run.feed_position = run.feed_position.max(attempt.feed_position);
                    withdrawal.claimed.push((id, attempt));
                    continue;
                }
                Found::Throttled if !mixed => node.throttled -= 1,
                _ => {}
            }
            let had_slot = reserved || (found == Found::Offered && !mixed);
            self.transition(
                id,
                if had_slot { Transition::KeepSlot } else { Transition::LoseSlot },
            )?;
            withdrawal.withdrawn.push(id);
        }
        Ok(withdrawal)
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
            if self.rows.node((ticket.run, ticket.node))?.slots == Slots::Pinned {
                self.transition(ticket.job, Transition::KeepSlot)?;
                pinned.push(ticket);
            } else {
                self.offers.push(ticket);
            }
        }
        pinned.sort_by(|a, b| a.place.total_cmp(&b.place));
        for ticket in pinned {
            // An earlier leg may have cancelled this one, by replacing its caller in a group.
            if !self.rows.job(ticket.job)?.state.has_ended() {
                self.move_to_offer(ticket.job)?;
            }
        }
        Ok(())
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
