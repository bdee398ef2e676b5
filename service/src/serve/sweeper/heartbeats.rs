//! Watches whether this copy gets runners' heartbeats to the database.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub struct Heartbeats {
    /// One that takes longer may cost its runner the lease.
    pub(super) patience: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When each began, oldest first.
    in_flight: BTreeMap<u64, Instant>,
    serial: u64,
    one_failed: bool,
}

/// A heartbeat on its way.
pub struct Delivery<'a>(&'a Heartbeats, u64);

impl Heartbeats {
    pub fn new(lease: Duration) -> Self {
        Self { patience: (lease / 3).max(super::TICK), state: Mutex::default() }
    }

    pub fn begin(&self) -> Delivery<'_> {
        let mut state = self.state.lock();
        state.serial += 1;
        let serial = state.serial;
        state.in_flight.insert(serial, Instant::now());
        Delivery(self, serial)
    }

    /// Whether one is overdue, or has failed since this was last asked.
    pub(super) fn take_trouble(&self) -> bool {
        let mut state = self.state.lock();
        let oldest = state.in_flight.values().next();
        oldest.is_some_and(|began| began.elapsed() > self.patience)
            | std::mem::take(&mut state.one_failed)
    }
}

impl Delivery<'_> {
    /// It did not arrive, through no fault of its runner.
    pub fn failed(self) {
        self.0.state.lock().one_failed = true;
    }
}

impl Drop for Delivery<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        let began = state.in_flight.remove(&self.1);
        state.one_failed |= began.is_some_and(|began| began.elapsed() > self.0.patience);
    }
}
