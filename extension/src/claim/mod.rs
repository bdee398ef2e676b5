//! The three ways to start a job: the next in the queue, one by its id, and the next of a batch.
//! Each takes the job's ticket without waiting for any row, and hands it to `start`.

mod bookmarks;
mod guards;
mod named;
mod payload;
mod queue;
mod start;

use legwork_core::engine::Wanted;
use legwork_core::engine::state::{Attempt, BatchId, JobId, RunId};

pub use guards::patiently;
pub use named::{by_id, locate};
pub use start::{Claimed, ClaimedRow};

use crate::pg::{self, Advisory, query};
use bookmarks::Bookmarks;
use guards::{Guards, Taken};
use legwork_core::stored::{self, Labels};
use payload::Handout;
use queue::Offer;

#[derive(Clone, PartialEq, Eq)]
pub struct Runner {
    pub name: String,
    pub labels: Labels,
    /// `None` is every project.
    pub projects: Option<Vec<String>>,
}

pub struct Terms {
    pub request: Option<String>,
    /// In seconds.
    pub lease: Option<f64>,
}

pub fn next(runner: &Runner, terms: &Terms, max_jobs: usize) -> Vec<Claimed> {
    claim(runner, terms, |bookmarks| {
        let projects =
            runner.projects.as_ref().map(|names| query!("claims/project_ids").column(&[names]));
        queue::take(bookmarks, &runner.labels, &projects.unwrap_or_else(|| vec![None]), max_jobs)
    })
}

/// What every claim by a runner has in common.
fn claim(
    runner: &Runner,
    terms: &Terms,
    take: impl FnOnce(&mut Bookmarks) -> Handout,
) -> Vec<Claimed> {
    if let Some(request) = &terms.request {
        // A repeat that overtakes the first call waits for it here.
        pg::lock_until_commit(stored::hash([runner.name.as_str(), request]));
        let earlier: Vec<Attempt> = query!("attempts/by_request").load(&[&runner.name, request]);
        if !earlier.is_empty() {
            return start::resume(earlier);
        }
    }
    Bookmarks::with(|bookmarks| {
        let handout = take(bookmarks);
        // A runner with work is known from its attempts, so this is skipped once it has been noted.
        if handout.jobs.is_empty() || bookmarks.noted.get(&runner.name) != Some(runner) {
            note(runner);
            bookmarks.noted.insert(runner.name.clone(), runner.clone());
        }
        start::start(handout, &runner.name, terms, None)
    })
}

fn note(Runner { name, labels, projects }: &Runner) {
    const SIGHTING_SECONDS: f64 = 30.0;
    let lately = pg::now().after(-SIGHTING_SECONDS);
    if !query!("claims/was_noted").is_true(&[name, &labels.0, projects, &lately])
        && pg::try_lock(Advisory::UntilCommit, sighting_lock(name))
    {
        query!("claims/note_runner").run(&[name, &labels.0, projects]);
    }
}

/// One of a few hundred keys, so that a transaction which claims for many runners holds few locks.
fn sighting_lock(runner: &str) -> i64 {
    stored::hash(["sighting"]) ^ (stored::hash([runner]) & 0x1ff)
}

/// Starts the batch's reserved piece, or else a leg like `last`. The caller holds the run's lock.
pub fn in_batch(Wanted { batch, project, capped }: Wanted, last: JobId) -> Option<Vec<Claimed>> {
    let take = |&(job, guards): &(JobId, Guards)| guards.take_offer(job) == Taken::Yes;
    let candidates = match batch.reserved {
        // The batch has its slot already.
        Some(job) => {
            vec![(job, Guards { run: batch.run, node: batch.node, project, mixed: false, capped })]
        }
        None => {
            let offers = query!("claims/next_packed").load::<Offer>(&[&last]).into_iter();
            offers.map(|offer| (offer.order.job, offer.guards)).collect()
        }
    };
    let offered = candidates.into_iter().find(take).map(|(job, _)| job);
    let job = offered.or_else(|| batch.is_packed().then(|| take_throttled_like(last))?)?;
    let (runner, terms) =
        (batch.runner.unwrap_or_default(), Terms { request: None, lease: batch.lease });
    Some(start::start(Handout::of(&[job]), &runner, &terms, Some(batch.id)))
}

/// The free slots of `max-parallel` may all be on offer to legs of another environment.
fn take_throttled_like(last: JobId) -> Option<JobId> {
    let job = query!("claims/next_packed_throttled").value(&[&last])?;
    (locate(job)?.take_ticket(job) == Ok(Taken::Yes)).then_some(job)
}

/// The answer to a `next_in_batch` that was made before.
pub fn running_in(run: RunId, batch: BatchId) -> Vec<Claimed> {
    start::resume(query!("attempts/by_batch").load(&[&run, &batch]))
}
