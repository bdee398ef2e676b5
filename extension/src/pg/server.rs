//! Which server this is: its cluster, its timeline, its role and its clock.

use legwork_core::engine::state::Time;
use pgrx::pg_sys;

pub fn system_identifier() -> u64 {
    // SAFETY: reads the control file's copy in shared memory.
    unsafe { pg_sys::GetSystemIdentifier() }
}

/// Raises `25006` on a standby, where a call that may write would otherwise answer from old rows.
pub fn require_primary() {
    // SAFETY: the name ends in NUL.
    unsafe { pg_sys::PreventCommandDuringRecovery(c"a legwork function that writes".as_ptr()) };
}

/// Each promotion and each point-in-time recovery begins a new one.
pub fn timeline() -> i64 {
    require_primary();
    // SAFETY: recovery has ended.
    unsafe { pg_sys::GetWALInsertionTimeLine() }.into()
}

/// The time, and how many microseconds it is ahead of the machine's monotonic clock. That lead is
/// the same in every backend, and changes only when the clock steps or the machine sleeps or restarts.
pub fn now_and_lead() -> (Time, i64) {
    loop {
        let (before, now, after) = (monotonic_micros(), super::now(), monotonic_micros());
        // A process that was put aside between the readings would see a step.
        if after - before < 50_000 {
            return (now, now.0 - before);
        }
        super::interrupt();
    }
}

/// `Instant` reads this clock too, but gives no number that another process could compare.
fn monotonic_micros() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a whole `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec * 1_000_000 + time.tv_nsec / 1000
}
