//! Keeps a `request` from starting jobs twice.
//!
//! A claim locks its request until it commits. The whole cluster shares one table of locks, so a
//! transaction takes only so many of these. A call that would have more takes the one bulk lock in
//! their place, and looks at each request's lock without keeping it. Everyone else looks at the bulk
//! lock after taking their own, so of two calls with the same request at least one sees the other.
//! Behind all this stands a unique index, which gives a serialisation failure.

use std::cell::Cell;

use legwork_core::engine::state::{Attempt, Time};
use legwork_core::stored;

use super::{Claimed, start};
use crate::pg::{self, Advisory, query};
use crate::refusal::raise;

/// The most locks that a transaction may have on requests, after a `claim` and after a `claim_many`.
const LOCKS_OF_CLAIMS: usize = 32;
const LOCKS_OF_MANY: usize = 128;

fn bulk_lock() -> i64 {
    stored::hash(["requests in bulk"])
}

/// Runs the claim, unless an earlier call had this request. A repeat that overtakes that call waits for it.
pub fn once(runner: &str, request: &str, claim: impl FnOnce() -> Vec<Claimed>) -> Vec<Claimed> {
    let key = stored::hash([runner, request]);
    let is_in_bulk = !may_lock(1, LOCKS_OF_CLAIMS);
    if is_in_bulk {
        // Without the bulk lock, a `claim_many` would miss this request and wait at the unique index.
        pg::try_lock(Advisory::UntilCommit, bulk_lock());
    }
    if !is_in_bulk || !pg::is_unlocked(key) {
        pg::lock_until_commit(key);
    }
    let is_certain = pg::is_unlocked(bulk_lock());
    let earlier = || {
        let attempts: Vec<Attempt> = query!("attempts/by_request").load(&[&runner, &request]);
        (!attempts.is_empty()).then(|| start::resume(attempts))
    };
    match earlier() {
        Some(claimed) => claimed,
        None if is_certain => claim(),
        // The holder of the bulk lock seldom has this request. If it does, the unique index waits for it.
        None => pg::contain(&["40001"], claim)
            .unwrap_or_else(|failure| earlier().unwrap_or_else(|| raise(failure))),
    }
}

/// For each runner and request, whether no other open transaction can have it. It never waits.
pub fn try_lock(requests: &[(&str, &str)]) -> Vec<bool> {
    if requests.is_empty() {
        return Vec::new();
    }
    let keys = requests.iter().map(|&(runner, request)| stored::hash([runner, request]));
    if may_lock(requests.len(), LOCKS_OF_MANY) {
        let locked = Vec::from_iter(keys.map(|key| pg::try_lock(Advisory::UntilCommit, key)));
        if pg::is_unlocked(bulk_lock()) { locked } else { vec![false; requests.len()] }
    } else {
        let has_bulk_lock = pg::try_lock(Advisory::UntilCommit, bulk_lock());
        keys.map(|key| has_bulk_lock && pg::is_unlocked(key)).collect()
    }
}

/// Counts `more` locks to this transaction, unless it would then have more than `most`.
fn may_lock(more: usize, most: usize) -> bool {
    thread_local!(static TAKEN: Cell<(Time, usize)> = const { Cell::new((Time(0), 0)) });
    let ((then, taken), transaction) = (TAKEN.get(), pg::transaction_start());
    let total = more + if then == transaction { taken } else { 0 };
    if total <= most {
        TAKEN.set((transaction, total));
    }
    total <= most
}
