//! Keeps `sweep` from blaming runners for an outage of the database or a step of its clock.
//!
//! The table `_clock` holds a reading of the server that the stored times were taken on. When a sweep
//! finds another, it first moves those times.

use legwork_core::engine::state::{JobId, RunId, Time};
use legwork_core::stored;

use crate::pg::{self, Advisory, query};

/// In microseconds. Smaller steps add up until they pass it.
const HARMLESS_STEP: i64 = 250_000;
/// How often to come back for attempts that others have locked, 5 ms apart.
const TRIES: usize = 20;

#[derive(Clone, Copy)]
struct Reading {
    /// See `pg::now_and_lead`.
    lead: i64,
    /// When the server last began to take writes. Unknown for an instant after that.
    writable_since: Option<Time>,
}

impl Reading {
    fn take() -> (Time, Self) {
        let writable_since = query!("clock/writable_since").value(&[]);
        let (now, lead) = pg::now_and_lead();
        (now, Self { lead, writable_since })
    }

    /// Transactions that add the first one do not wait for each other, so there may be several.
    fn stored() -> Vec<Self> {
        query!("clock/load").rows(&[], |row| Self { lead: row.next(), writable_since: row.next() })
    }

    fn store(self) {
        query!("clock/add").run(&[&self.lead, &self.writable_since]);
    }

    fn has_same_clock(self, other: Self) -> bool {
        (self.lead - other.lead).abs() <= HARMLESS_STEP
    }

    fn differs_from(self, other: Self) -> bool {
        self.writable_since != other.writable_since || !self.has_same_clock(other)
    }
}

/// Gives the very first sweep something to compare with.
pub fn note_first() {
    if Reading::stored().is_empty() {
        Reading::take().1.store();
    }
}

/// For a caller that holds off sweeping, so that the lease given here runs during its pause.
#[pgrx::pg_extern(security_definer)]
fn check_clock() {
    time_to_sweep_by();
}

/// The time to sweep by. It is `None` if stored times had to be moved first: that locks every
/// attempt, so the call should end there.
pub fn time_to_sweep_by() -> Option<Time> {
    pg::require_primary();
    let (stored, (now, present)) = (Reading::stored(), Reading::take());
    let outdated = |stored: Vec<Reading>| stored.into_iter().find(|old| old.differs_from(present));
    if stored.is_empty() {
        present.store();
    }
    if outdated(stored).is_none() {
        return Some(now);
    }
    if !pg::try_lock(Advisory::UntilCommit, stored::hash(["clock"])) {
        return None;
    }
    // Another sweep may have seen to it in the meantime.
    let old = outdated(Reading::stored())?;
    query!("clock/clear").run(&[]);
    present.store();

    // The lead of another machine, or of this one before it restarted, says nothing about a step.
    let same_server = old.writable_since == present.writable_since;
    let step = if same_server { (present.lead - old.lead) as f64 / 1e6 } else { 0.0 };
    let back_since = present.writable_since.filter(|_| old.has_same_clock(present));
    let mut moved = move_attempts(back_since.unwrap_or(now), step);
    moved |= step != 0.0 && query!("clock/move_run_limits").run(&[&step]) > 0;
    moved |= step < 0.0 && query!("clock/move_timers").run(&[&step]) > 0;
    (!moved).then_some(now)
}

/// Gives each runner a whole lease from `back_since`. Returns whether there was any attempt to move.
fn move_attempts(back_since: Time, step: f64) -> bool {
    let mut left: Vec<(RunId, JobId)> =
        query!("clock/attempts").rows(&[&back_since, &step], |row| (row.next(), row.next()));
    let any = !left.is_empty();
    for _ in 0..TRIES {
        let (runs, jobs): (Vec<RunId>, Vec<JobId>) = left.into_iter().unzip();
        left = query!("clock/move_attempts")
            .rows(&[&back_since, &step, &runs, &jobs], |row| (row.next(), row.next()));
        if left.is_empty() {
            break;
        }
        pg::sleep(5000);
    }
    any
}
