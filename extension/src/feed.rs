//! Positions in the feed of events.
//!
//! A position is an epoch, then a transaction id. Ids mean nothing on another cluster, and are given
//! out again on a new timeline. So the first write after a restore, a failover or a recovery begins a
//! new epoch, which sorts after all that is stored.

use std::cell::Cell;
use std::ffi::CStr;

use legwork_core::budget;
use legwork_core::engine::state::{Event, ProjectId, RunId, Time};
use pgrx::pg_extern;
use pgrx::pg_sys::Oid;

use crate::clock;
use crate::pg::{self, give, one_or_many, query};
use crate::refusal::OrRaise;
use crate::wakeups;

const XID_BITS: u32 = 48;
const LAST_EPOCH: i64 = (1 << (63 - XID_BITS)) - 1;
/// What the sequence of events' ids rises by. Each id adds a random number below this, so that a
/// cursor from a lost history names no event, even where its epoch and transaction id came round again.
const ID_STEP: u128 = 1 << 20;

// Sequences, which tables.sql describes.
const EPOCH: &CStr = c"_epoch";
const TIMELINE: &CStr = c"_epoch_timeline";
const HANDOVER: &CStr = c"_epoch_handover";

fn join(epoch: i64, xid: i64) -> i64 {
    epoch << XID_BITS | xid
}

fn split(position: i64) -> (i64, i64) {
    (position >> XID_BITS, position & ((1 << XID_BITS) - 1))
}

/// An epoch's number in the low bits, and above them the cluster that it began on.
#[derive(Clone, Copy, PartialEq)]
struct Epoch(i64);

impl Epoch {
    fn stored() -> Self {
        Self(pg::sequence_value(EPOCH).unwrap_or(0))
    }

    fn on_this_cluster(number: i64) -> Self {
        let cluster = (pg::system_identifier().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1) as i64;
        Self(cluster & !LAST_EPOCH | number)
    }

    fn number(self) -> i64 {
        self.0 & LAST_EPOCH
    }

    fn began_here(self) -> bool {
        self == Self::on_this_cluster(self.number())
    }

    /// Whether a stored position, or the epoch itself, counts in another server's transaction ids.
    fn is_foreign(self, newest: i64) -> bool {
        !self.began_here() || newest >= join(self.number(), pg::next_transaction_id())
    }
}

/// Transactions below `xid` were open when the epoch began, and may have written in `oldest_epoch` or later.
struct Handover {
    oldest_epoch: i64,
    xid: i64,
}

impl Handover {
    fn stored() -> Self {
        let (oldest_epoch, xid) = split(pg::sequence_value(HANDOVER).unwrap_or(0));
        Self { oldest_epoch, xid }
    }

    /// The oldest epoch in which a transaction from `xmin` on may have written.
    fn open_epoch(&self, current: Epoch, xmin: i64) -> i64 {
        if xmin < self.xid { self.oldest_epoch } else { current.number() }
    }
}

/// The newest position that a reader's cursor may hold.
fn newest() -> i64 {
    query!("feed/newest").value(&[]).unwrap_or(0)
}

fn needs_new_epoch(newest: i64) -> bool {
    Epoch::stored().is_foreign(newest)
        || pg::sequence_value(TIMELINE) != Some(pg::timeline())
        || Handover::stored().xid > pg::next_transaction_id()
}

/// The caller has a transaction id, and the lock on `EPOCH`.
fn begin_epoch(newest: i64) {
    let (old, timeline) = (Epoch::stored(), pg::timeline());
    // Two recoveries from one backup get different timelines, and so different epochs.
    let old_timeline = pg::sequence_value(TIMELINE).filter(|_| old.began_here());
    let step = old_timeline.map_or(1, |old_timeline| (timeline - old_timeline).max(1));
    let number = (old.number().max(split(newest).0) + step).min(LAST_EPOCH);
    let oldest_epoch = match old.began_here() {
        true => Handover::stored().open_epoch(old, pg::oldest_xmin()),
        false => number,
    };
    let hand_over = || pg::set_sequence(HANDOVER, join(oldest_epoch, pg::next_transaction_id()));
    // The first handover keeps readers in the old epoch while this transaction is open. The second
    // also makes them wait for writers that read the old epoch between the two.
    hand_over();
    pg::set_sequence(EPOCH, Epoch::on_this_cluster(number).0);
    hand_over();
    pg::set_sequence(TIMELINE, timeline);
}

/// A backend never writes on two timelines, so it checks each epoch only once.
fn epoch_to_write_in() -> Epoch {
    thread_local!(static CHECKED: Cell<Option<(Oid, Epoch)>> = const { Cell::new(None) });
    let (sequence, epoch) = (pg::relation(EPOCH), Epoch::stored());
    if CHECKED.get() == Some((sequence, epoch)) {
        return epoch;
    }
    let newest = newest();
    let epoch = pg::alone(sequence, || {
        if needs_new_epoch(newest) {
            begin_epoch(newest);
        }
        Epoch::stored()
    });
    clock::note_first();
    CHECKED.set(Some((sequence, epoch)));
    epoch
}

/// This transaction's feed position. It assigns a transaction id.
pub fn position() -> i64 {
    // The id comes first, so that a handover which begins after the epoch is read waits for it.
    let xid = pg::transaction_id();
    join(epoch_to_write_in().number(), xid)
}

/// No open transaction can still write an event below this position, so readers may read up to it.
/// `xmin` is that of the reader's snapshot, and `newest` the last position that it sees.
#[pg_extern]
fn _settled_position(xmin: i64, newest: i64) -> i64 {
    let epoch = Epoch::stored();
    if epoch.is_foreign(newest) {
        return newest + 1;
    }
    join(Handover::stored().open_epoch(epoch, xmin), xmin)
}

/// What the `events` of 0.1.0 calls, until the extension is updated.
#[pg_extern(sql = false)]
fn _settled_mark(xmin: i64) -> i64 {
    let epoch = Epoch::stored();
    join(epoch.number() + i64::from(!epoch.began_here()), xmin)
}

#[pg_extern(security_definer)]
fn new_epoch() {
    pg::transaction_id();
    let newest = newest();
    budget::within("epochs", Epoch::stored().number() as usize + 1, LAST_EPOCH as usize).or_raise();
    pg::alone(pg::relation(EPOCH), || begin_epoch(newest));
}

pub struct Entry {
    pub event: Event,
    pub project: ProjectId,
    pub position: i64,
}

pub fn append(at: Time, entries: &[Entry]) {
    if entries.is_empty() {
        return;
    }
    wakeups::announce_events();
    let salt = salt();
    one_or_many!("runs/add_event").write(entries, |Entry { event, project, position }, wanted| {
        give!(wanted; salt: salt, feed_position: *position, at: at, project: *project, run: event.run,
              job: event.job, attempt: event.attempt, change: event.change, detail: event.detail,
              placeholder: event.placeholder, allowed_failure: event.allowed_failure, runner: event.runner);
    });
}

/// Writes `run.deleted` for these locked runs, after all their other events.
pub fn append_deletions(runs: &[RunId], latest_claim: i64) {
    wakeups::announce_events();
    query!("deletes/add_events").run(&[&runs, &position().max(latest_claim), &salt()]);
}

fn salt() -> i32 {
    (pg::random() % ID_STEP) as i32
}
