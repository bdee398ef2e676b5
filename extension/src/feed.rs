//! Places in the feed of events.
//!
//! A feed position is an epoch above a transaction id. Ids mean nothing on another cluster, so the first
//! write after a restore begins a new epoch, which sorts after all that was restored.

use legwork_core::engine::state::{Event, ProjectId, Time};
use pgrx::pg_extern;

use crate::pg::{self, one_or_many, record};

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

/// Events below this feed position can gain no neighbour, given the oldest transaction still open.
#[pg_extern(name = "_settled_position")]
fn _settled_mark(xmin: i64) -> i64 {
    epoch().0 << XID_BITS | xmin
}

#[pg_extern(security_definer)]
fn new_epoch() {
    begin(epoch().0 + 1);
}

pub fn append(at: Time, events: &[(&Event, ProjectId, i64)]) {
    pg::write(one_or_many!("runs/add_event"), events, |(event, project, feed_position)| {
        record![
            feed_position,
            at,
            project,
            event.run,
            event.job,
            event.attempt,
            event.change,
            event.detail
        ]
    });
}
