//! The ways to start a job: the next in the queue, for one runner or for many, one by its id, and the next of a batch.
//! Each takes the job's ticket without waiting for any row, and hands it to `start`.

mod admission;
mod batch;
mod bookmarks;
mod census;
mod many;
mod named;
mod offer;
mod payload;
mod ration;
mod requests;
mod runner;
mod search;
mod shares;
mod single;
mod start;

use legwork_core::budget::CLAIM_BYTES;

pub use admission::rename_in_sightings;
pub use batch::{in_batch, running_in};
pub use many::{Answer, Member, Room, many};
pub use named::{by_id, locate};
pub use payload::ask_about;
pub use runner::{Filters, Runner, serves};
pub use start::{Claimed, ClaimedRow};

use crate::pg;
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
        Admission::Admitted => search_patiently(runner, max_jobs, CLAIM_BYTES).0,
        _ => Handout::default(),
    })
}

/// Also says whether rivals were still in its way at its last try.
fn search_patiently(runner: &Runner, wanted: usize, room: usize) -> (Handout, bool) {
    Bookmarks::with(|known| {
        patiently(|| {
            let (handout, busy) = Search::run(known, runner, wanted, room);
            let tries_again = busy && handout.is_empty();
            ((handout, busy), tries_again)
        })
    })
}

/// What every claim by one runner has in common.
fn claim(runner: &Runner, terms: &Terms, take: impl FnOnce(Admission) -> Handout) -> Vec<Claimed> {
    let claim = || {
        let handout = admission::around(runner, |admission| {
            let handout = take(admission);
            let got_a_job = !handout.jobs.is_empty();
            (handout, got_a_job)
        });
        start::start(handout, &runner.name, terms, None)
    };
    match &terms.request {
        Some(request) => requests::once(&runner.name, request, claim),
        None => claim(),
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
