//! A draining runner keeps its jobs, and gets no new one.

use super::gates::Gate;
use crate::pg::{self, Watched, query};
use crate::wakeups;

pub static CHANGES: Watched = Watched::new(c"_draining");

/// It waits for the runner's claims that are still open, so no job reaches it after the commit.
pub fn drain(runner: &str) {
    pg::require_primary();
    Gate::of_runner(runner).shut();
    CHANGES.announce();
    query!("runners/drain").run(&[&runner]);
    wakeups::announce_keys();
}

pub fn resume(runner: &str) {
    pg::require_primary();
    CHANGES.announce();
    // Inserting first meets a drain that this transaction's snapshot does not show.
    query!("runners/drain").run(&[&runner]);
    query!("runners/resume").run(&[&runner]);
    wakeups::announce_keys();
}
