//! NOTIFY makes commits queue behind one another, so it is sent only while a listener is armed.
//!
//! Each armed listener holds a lock. As a transaction with news commits, it either takes that lock
//! too, which keeps listeners from arming unawares, or cannot, and notifies. A prepared transaction
//! may not notify, so listeners find its news by their slow poll.

use pgrx::prelude::*;

use crate::pg::{self, Arming, BeforeCommit};

/// The bytes of "legwork!" and "legwork?".
const WORK: Arming = Arming(0x6c65_6777_6f72_6b21);
const EVENTS: Arming = Arming(0x6c65_6777_6f72_6b3f);
const CHANNEL: &str = "legwork";

/// Says that this transaction has put work on offer.
pub fn announce() {
    static ANNOUNCEMENT: BeforeCommit = BeforeCommit::new(|| notify_if_armed(&WORK, CHANNEL));
    ANNOUNCEMENT.request();
}

/// Says that this transaction has written events.
pub fn announce_events() {
    static ANNOUNCEMENT: BeforeCommit =
        BeforeCommit::new(|| notify_if_armed(&EVENTS, "legwork_events"));
    ANNOUNCEMENT.request();
}

fn notify_if_armed(arming: &Arming, channel: &str) {
    if arming.is_armed() {
        pg::notify_if_room(channel, "");
    }
}

/// Says that a key was revoked or changed, or a runner drained or resumed. That is rare, so it needs no arming.
pub fn announce_keys() {
    static KEYS: BeforeCommit = BeforeCommit::new(|| pg::notify_if_room(CHANNEL, "keys"));
    KEYS.request();
}

#[pg_extern]
fn _announce_revocation() {
    announce_keys();
}

#[pg_extern]
fn arm_wakeups(_arity: pg::Arity<1>, events: default!(Option<bool>, false)) -> bool {
    pg::require_primary();
    if events == Some(true) {
        return WORK.arm() && EVENTS.arm();
    }
    EVENTS.disarm();
    WORK.arm()
}

#[pg_extern]
fn disarm_wakeups() {
    WORK.disarm();
    EVENTS.disarm();
}
