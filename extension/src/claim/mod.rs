//! The three ways to start a job: the next in the queue, one by its id, and the next of a batch.
//! Each takes the job's ticket without waiting for any row, and hands it to `start`.

mod admission;
mod batch;
mod bookmarks;
mod census;
mod named;
mod offer;
mod payload;
mod ration;
mod runner;
mod search;
mod shares;
mod single;
mod start;

use std::cell::Cell;

use legwork_core::engine::state::{Attempt, Time};
use legwork_core::stored;

pub use admission::rename_in_sightings;
pub use batch::{in_batch, running_in};
pub use named::{by_id, locate};
pub use payload::ask_about;
pub use runner::{Runner, serves};
pub use start::{Claimed, ClaimedRow};

use crate::pg::{self, query};
use admission::Admission;
use bookmarks::Bookmarks;
use payload::Handout;
use search::Search;

pub struct Terms {
    pub request: Option<String>,
    /// In seconds.
    pub lease: Option<f64>,
}

pub fn next(runner: &Runner, terms: &Terms, max_jobs: usize) -> Vec<Claimed> {
    claim(runner, terms, |admission| match admission {
        Admission::Admitted => {
            Bookmarks::with(|known| patiently(|| Search::run(known, runner, max_jobs)))
        }
        _ => Handout::default(),
    })
}

/// What every claim by a runner has in common.
fn claim(runner: &Runner, terms: &Terms, take: impl FnOnce(Admission) -> Handout) -> Vec<Claimed> {
    if let Some(request) = &terms.request {
        wait_for_first_call(&runner.name, request);
        let earlier: Vec<Attempt> = query!("attempts/by_request").load(&[&runner.name, request]);
        if !earlier.is_empty() {
            return start::resume(earlier);
        }
    }
    let handout = admission::around(runner, |admission| {
        let handout = take(admission);
        let got_a_job = !handout.jobs.is_empty();
        (handout, got_a_job)
    });
    start::start(handout, &runner.name, terms, None)
}

/// A repeat that overtakes the first call with its request waits for that here.
///
/// The whole cluster shares one table of locks, so a transaction takes only a few of these. After
/// that a unique index still keeps a request from starting jobs twice, with a serialisation failure.
fn wait_for_first_call(runner: &str, request: &str) {
    const MOST_LOCKS: u32 = 32;
    thread_local!(static TAKEN: Cell<(Time, u32)> = const { Cell::new((Time(0), 0)) });
    let ((then, taken), transaction) = (TAKEN.get(), pg::transaction_start());
    let taken = if then == transaction { taken } else { 0 };
    if taken < MOST_LOCKS {
        TAKEN.set((transaction, taken + 1));
        pg::lock_until_commit(stored::hash([runner, request]));
    }
}

/// Tries again for a tenth of a second while `attempt` says that rivals were in its way, since
/// they usually commit within a millisecond. It never sleeps while holding a row.
pub fn patiently<T>(mut attempt: impl FnMut() -> (T, bool)) -> T {
    let give_up_at = pg::now().after(0.1);
    let mut tries_while_holding = 3;
    loop {
        let (value, busy) = attempt();
        if !busy || tries_while_holding == 0 || pg::now() > give_up_at {
            return value;
        }
        if pg::has_written() {
            tries_while_holding -= 1;
        } else {
            pg::sleep(500);
        }
    }
}
