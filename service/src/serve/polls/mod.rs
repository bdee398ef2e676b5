//! Long polls. None of them holds a connection while it waits.
//!
//! Claims park as `waiters`, and one `dispatcher` wakes as many as there are jobs on offer,
//! prompted by the `listener`. The rarer polls, for events and for a batch's next piece, just ask
//! again at a modest `Pace`.

mod claiming;
mod dispatcher;
mod listener;
mod reach;
mod waiters;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::limits::Secret;
pub use claiming::{runner, until_claimed};
pub use dispatcher::dispatch;
pub use reach::{Reach, Runner};
pub use waiters::{Progress, Turn, Waiters};

/// Set once the service has been told to stop.
#[derive(Default)]
pub struct Stopping(watch::Sender<bool>);

impl Stopping {
    pub fn begin(&self) {
        self.0.send_replace(true);
    }

    /// Waits for `event`, or gives `None` if the deadline or the service's end comes first.
    pub async fn wait<T>(&self, deadline: Instant, event: impl Future<Output = T>) -> Option<T> {
        if deadline <= Instant::now() {
            return None;
        }
        let mut stopping = self.0.subscribe();
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stopping| *stopping) => None,
            value = event => Some(value),
            () = sleep_until(deadline) => None,
        }
    }
}

/// Each key's paced polls hold a copy of its entry, so the copies count them.
#[derive(Default)]
pub struct Paces(Mutex<HashMap<Secret, Arc<()>>>);

/// The pauses between one poll's calls: short at first, since work tends to come in bursts.
pub struct Pace<'a> {
    paces: &'a Paces,
    secret: &'a Secret,
    polls_of_key: Arc<()>,
    deadline: Instant,
    pause: Duration,
}

impl Paces {
    pub fn until<'a>(&'a self, deadline: Instant, secret: &'a Secret) -> Pace<'a> {
        let polls_of_key = self.0.lock().entry(secret.clone()).or_default().clone();
        Pace { paces: self, secret, polls_of_key, deadline, pause: Duration::from_millis(10) }
    }
}

impl Pace<'_> {
    /// False when it is time to answer.
    pub async fn pause(&mut self, stopping: &Stopping) -> bool {
        // So that all the polls of one key ask again 500 times a second at most.
        let least = Duration::from_millis(2) * self.polls() as u32;
        self.pause = (self.pause * 2).min(Duration::from_millis(250));
        stopping.wait(self.deadline, sleep(self.pause.max(least))).await.is_some()
    }

    fn polls(&self) -> usize {
        Arc::strong_count(&self.polls_of_key) - 1
    }
}

impl Drop for Pace<'_> {
    fn drop(&mut self) {
        if self.polls() == 1 {
            self.paces.0.lock().remove(self.secret);
        }
    }
}
