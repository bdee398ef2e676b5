//! Positions in the feed of events.
//!
//! A position is an epoch, then a transaction id. Ids mean nothing on another cluster, so the first
//! write after a restore begins a new epoch, which sorts after all that was restored.

use legwork_core::engine::state::{Event, ProjectId, Time};
use pgrx::pg_extern;

use crate::pg::{self, give, one_or_many};

const XID_BITS: u32 = 48;
const EPOCH_MASK: i64 = (1 << (63 - XID_BITS)) - 1;

/// The sequence holds the epoch in its low bits, and above them the cluster that it began on.
fn cluster() -> i64 {
    (pg::system_identifier().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1) as i64 & !EPOCH_MASK
}

/// The epoch that a write would have, and whether it is stored yet.
fn epoch() -> (i64, bool) {
    let stored = pg::sequence_value(c"_epoch").unwrap_or(0);
    let begun = stored & !EPOCH_MASK == cluster();
    ((stored & EPOCH_MASK) + i64::from(!begun), begun)
}

fn begin(epoch: i64) {
    pg::set_sequence(c"_epoch", cluster() | epoch);
}

/// This transaction's feed position. It assigns a transaction id.
pub fn position() -> i64 {
    let (epoch, begun) = epoch();
    if !begun {
        begin(epoch);
    }
    epoch << XID_BITS | pg::transaction_id()
}

/// No open transaction can still write an event below this position, so readers may read up to it.
/// The Rust name is the symbol that the install script of 0.1.0 looks for.
#[pg_extern(name = "_settled_position")]
fn _settled_mark(xmin: i64) -> i64 {
    epoch().0 << XID_BITS | xmin
}

#[pg_extern(security_definer)]
fn new_epoch() {
    begin(epoch().0 + 1);
}

pub struct Entry {
    pub event: Event,
    pub project: ProjectId,
    pub position: i64,
}

pub fn append(at: Time, entries: &[Entry]) {
    one_or_many!("runs/add_event").write(entries, |Entry { event, project, position }, wanted| {
        give!(wanted; feed_position: *position, at: at, project: *project, run: event.run, job: event.job,
              attempt: event.attempt, change: event.change, detail: event.detail);
    });
}
