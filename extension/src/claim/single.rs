//! Takes one given job, with a place under each of its limits and, if need be, a slot.

use legwork_core::engine::claim_mixed_slot;
use legwork_core::engine::state::{JobId, NodeKey};
use legwork_core::stored::Account;

use super::offer::Offer;
use crate::fleet::limits::Accounts;
use crate::fleet::{Refused, Tally};
use crate::pg::query;
use crate::store::Tables;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    Yes,
    /// Another transaction holds the ticket or the run, or has just moved the ticket or the project.
    Busy,
    /// `max-parallel` has no free slot.
    NoSlot,
    Refused(Refused),
}

impl From<Option<Refused>> for Taken {
    fn from(refused: Option<Refused>) -> Self {
        refused.map_or(Self::Yes, Self::Refused)
    }
}

pub fn take_offer(tally: &mut Tally, offer: &Offer) -> Taken {
    let node = (offer.order.run, offer.node);
    let needs_slot = offer.queue.mixed.then_some(node);
    let accounts = offer.queue.accounts;
    take(tally, accounts, needs_slot, || remove_offer(node, offer.order.job, accounts.owner))
}

pub fn remove_offer((run, node): NodeKey, job: JobId, owner: Account) -> bool {
    query!("claims/take_offer").run(&[&run, &node, &job, &owner]) > 0
}

/// Calls `take_ticket` if there is room. Every rival writes the rows that are locked here, so a
/// transaction with a stale snapshot fails rather than miscounts.
pub fn take(
    tally: &mut Tally,
    accounts: Accounts,
    needs_slot: Option<NodeKey>,
    take_ticket: impl FnOnce() -> bool,
) -> Taken {
    if let Err(refused) = tally.reserve(accounts, 1) {
        return Taken::Refused(refused);
    }
    let taken = match needs_slot {
        None => Some(take_ticket()),
        Some((run, _)) if query!("claims/try_lock_run").run(&[&run, &accounts.owner]) == 0 => {
            Some(false)
        }
        Some(node) => claim_mixed_slot(&Tables::default(), node, take_ticket),
    };
    if taken != Some(true) {
        tally.give_back(accounts, 1);
    }
    taken.map_or(Taken::NoSlot, |taken| if taken { Taken::Yes } else { Taken::Busy })
}
