//! NOTIFY makes commits queue behind one another, so it is sent only while a listener is armed.
//!
//! An armed listener holds one advisory lock. As a transaction that offers work commits, it either
//! shares that lock, which keeps listeners from arming unawares, or cannot, and notifies. A prepared
//! transaction may not notify, so listeners find its work by their slow poll.

use pgrx::pg_extern;

use crate::pg::{self, Advisory, BeforeCommit};

/// The bytes of "legwork!".
const ARMED: i64 = 0x6c65_6777_6f72_6b21;
const CHANNEL: &str = "legwork";

/// Says that this transaction has put work on offer.
pub fn announce() {
    static ANNOUNCEMENT: BeforeCommit = BeforeCommit::new(|| {
        if is_armed(Advisory::SharedUntilCommit) {
            pg::notify_if_room(CHANNEL, "");
        }
    });
    ANNOUNCEMENT.request();
}

/// If no listener is armed, this takes that lock in the way given.
fn is_armed(lock: Advisory) -> bool {
    // A session's own lock never stands in its way.
    pg::holds_for_session(ARMED) || !pg::try_lock(lock, ARMED)
}

/// Says that a key was revoked, or a runner drained or resumed. That is rare, so it needs no arming.
pub fn announce_keys() {
    static KEYS: BeforeCommit = BeforeCommit::new(|| pg::notify_if_room(CHANNEL, "keys"));
    KEYS.request();
}

#[pg_extern]
fn _announce_revocation() {
    announce_keys();
}

#[pg_extern]
fn arm_wakeups() -> bool {
    pg::require_primary();
    // Where another listener is armed, that serves this one too.
    pg::holds_for_session(ARMED)
        || pg::try_lock(Advisory::ForSession, ARMED)
        || is_armed(Advisory::SharedForAnInstant)
}

#[pg_extern]
fn disarm_wakeups() {
    pg::unlock_session(ARMED);
}
