//! Moves tickets between `_throttled` and `_ready`. A claim may move the same ticket at the same time,
//! always from one table to another in one transaction, so what is not found is looked for again.

use std::collections::BTreeMap;

use legwork_core::engine::state::*;
use legwork_core::engine::store::Offer;
use legwork_core::error::Error;
use legwork_core::stored::Account;

use crate::pg::{self, Columns, Wanted, give, one_or_many, query};
use crate::refusal::raise;
use crate::wakeups;

/// A ticket is missed only if a rival's `claim_job` moved it just then, so this many misses mean damage.
const TRIES: usize = 1000;

/// The columns that an offer has from its run.
fn give_run(run: &Run, wanted: &mut Wanted) {
    give!(wanted; run: run.id, project: run.project, owner: Account::owner_of(&run.project_name),
          dialect: run.dialect, rank: !run.priority, since: pg::now(), writer: pg::transaction_id());
}

/// Moves the offers of a locked run to this priority.
pub fn rerank(run: RunId, priority: i32) {
    // A claim may put an offer back while the first statement waits for it.
    while query!("tickets/rerank").is_true(&[&run, &!priority, &pg::transaction_id()]) {}
}

pub fn throttle(tickets: &[(Ticket, Slots)]) {
    query!("tickets/throttle").write_many(tickets, |(ticket, slots), wanted| {
        give!(wanted; mixed: *slots == Slots::Mixed);
        ticket.give(wanted);
    });
}

pub fn offer(offers: &[Offer]) {
    one_or_many!("tickets/offer").write(offers, |Offer { ticket, run }, wanted| {
        give!(wanted; mixed: false);
        ticket.give(wanted);
        give_run(run, wanted);
    });
    if !offers.is_empty() {
        wakeups::announce();
    }
}

pub fn offer_mixed(run: &Run, node: NodeId, free: i32) {
    let offered = query!("tickets/offer_mixed").write(|wanted| {
        give!(wanted; node: node, free: free);
        give_run(run, wanted);
    });
    if offered > 0 {
        wakeups::announce();
    }
}

pub fn pop_throttled(mut counts: BTreeMap<NodeKey, i32>) -> Vec<Ticket> {
    let mut tickets = Vec::new();
    for _ in 0..TRIES {
        let asked: Vec<_> = counts.iter().filter(|(_, count)| **count > 0).collect();
        if asked.is_empty() {
            return tickets;
        }
        let popped: Vec<Ticket> =
            one_or_many!("tickets/pop_throttled").exchange(&asked, |&(key, &count), wanted| {
                give!(wanted; run: key.0, node: key.1, count: i64::from(count));
            });
        for ticket in popped {
            counts.entry((ticket.run, ticket.node)).and_modify(|count| *count -= 1);
            tickets.push(ticket);
        }
    }
    raise(Error::damaged("a run has lost a throttled job; see legwork.check()"))
}

pub fn withdraw(Ticket { run, node, job, place, .. }: Ticket, stop_by: Time) -> Found {
    for _ in 0..TRIES {
        if query!("tickets/withdraw_throttled").run(&[&run, &node, &job, &place]) > 0 {
            return Found::Throttled;
        } else if query!("tickets/withdraw_offer").run(&[&run, &node, &job]) > 0 {
            return Found::Offered;
        } else if let Some(attempt) =
            query!("attempts/request_stop").load(&[&run, &job, &stop_by]).pop()
        {
            return Found::Claimed(attempt);
        }
    }
    raise(Error::damaged(format!("job {job} is queued but has no ticket; see legwork.check()")))
}
