//! Starts the next job of a batch on the runner that has the batch.

use legwork_core::engine::Tried;
use legwork_core::engine::state::{Batch, BatchId, JobId, RunId};

use super::admission::{self, Admission};
use super::payload::Handout;
use super::single::Taken;
use super::{Claimed, Runner, Terms, locate, start};
use crate::pg::query;

/// Starts the batch's reserved piece, or else a leg like `last`. The caller holds the run's lock.
/// A runner that came with a key must still be allowed such jobs by that key.
pub fn in_batch(batch: &Batch, last: JobId, keyed: Option<&Runner>) -> (Tried, Vec<Claimed>) {
    let name = batch.runner.clone().unwrap_or_default();
    let allows = |runner: &Runner| locate(last).is_some_and(|job| job.is_for(runner));
    match admission::of_name(&name) {
        Admission::Admitted if keyed.is_none_or(allows) => {}
        Admission::Undecided => return (Tried::Nothing, Vec::new()),
        _ => return (Tried::RunnerLeaves, Vec::new()),
    }
    let offered = match batch.reserved {
        Some(job) => vec![job],
        None if batch.is_packed() => query!("claims/next_packed").column(&[&last]),
        None => Vec::new(),
    };
    // The free slots of `max-parallel` may all be on offer to legs of another environment.
    let throttled = std::iter::once_with(|| {
        batch.is_packed().then(|| query!("claims/next_packed_throttled").value(&[&last]))?
    });
    let take = |&job: &JobId| locate(job).is_some_and(|it| it.take_ticket(job) == Taken::Yes);
    let Some(job) = offered.into_iter().chain(throttled.flatten()).find(take) else {
        return (Tried::Nothing, Vec::new());
    };
    let terms = Terms { request: None, lease: batch.lease };
    (Tried::Started, start::start(Handout::of(&[job]), &name, &terms, Some(batch.id)))
}

/// The answer to a `next_in_batch` that was made before.
pub fn running_in(run: RunId, batch: BatchId) -> Vec<Claimed> {
    start::resume(query!("attempts/by_batch").load(&[&run, &batch]))
}
