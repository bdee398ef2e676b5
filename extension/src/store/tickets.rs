//! Moves tickets between `_throttled` and `_ready`. A claim may move the same ticket at the same time,
//! always from one table to another in one transaction, so what is not found is looked for again.

use std::collections::BTreeMap;

use legwork_core::engine::state::*;
use legwork_core::engine::store::Offer;

use crate::pg::{self, Records, one_or_many, query, record};
use crate::wakeups;

/// Each miss means that a rival's trade committed in between, so this many mean damage.
const TRIES: usize = 1000;

pub fn rank(run: &Run) -> i32 {
    !run.priority
}

pub fn throttle(tickets: &[(Ticket, Slots)]) {
    let record = |(t, slots): &(Ticket, Slots)| {
        record![t.run, t.node, t.job, t.label_set, t.turn, *slots == Slots::Mixed]
    };
    for tickets in pg::chunks(tickets) {
        query!("tickets/throttle").run(&[&Records(tickets, record)]);
    }
}

pub fn offer(offers: &[Offer]) {
    pg::write(one_or_many!("tickets/offer"), offers, |Offer { ticket: t, run }| {
        record![
            t.run,
            t.node,
            t.job,
            t.label_set,
            t.turn,
            run.project,
            rank(run),
            pg::now(),
            pg::transaction_id(),
            run.capped
        ]
    });
    if offers.iter().any(|offer| !offer.run.capped) {
        wakeups::announce();
    }
}

pub fn offer_mixed(run: &Run, node: NodeId, free: i32) {
    if query!("tickets/offer_mixed").run(&[
        &run.id,
        &node,
        &free,
        &run.project,
        &rank(run),
        &run.capped,
        &pg::now(),
        &pg::transaction_id(),
    ]) > 0
    {
        wakeups::announce();
    }
}

pub fn pop_throttled(mut wanted: BTreeMap<NodeKey, i32>) -> Vec<Ticket> {
    let read = |row: &mut pg::Row| Ticket {
        run: row.next(),
        node: row.next(),
        job: row.next(),
        label_set: row.next(),
        turn: row.next(),
    };
    let mut tickets = Vec::new();
    for _ in 0..TRIES {
        let asked: Vec<_> = wanted.iter().filter(|(_, count)| **count > 0).collect();
        if asked.is_empty() {
            return tickets;
        }
        let record =
            |((run, node), count): &(&NodeKey, &i32)| record![run, node, i64::from(**count)];
        for ticket in pg::exchange(one_or_many!("tickets/pop_throttled"), &asked, record, read) {
            wanted.entry((ticket.run, ticket.node)).and_modify(|count| *count -= 1);
            tickets.push(ticket);
        }
    }
    pgrx::error!("a run has lost a throttled job; see legwork.check()")
}

pub fn withdraw(Ticket { run, node, job, turn, .. }: Ticket, stop_by: Time) -> Found {
    for _ in 0..TRIES {
        if query!("tickets/withdraw_throttled").run(&[&run, &node, &job, &turn]) > 0 {
            return Found::Throttled;
        } else if query!("tickets/withdraw_offer").run(&[&run, &node, &job]) > 0 {
            return Found::Offered;
        } else if let Some(feed_position) =
            query!("attempts/request_stop").value(&[&run, &job, &stop_by])
        {
            return Found::Claimed(feed_position);
        }
    }
    pgrx::error!("job {job} is queued but has no ticket; see legwork.check()")
}
