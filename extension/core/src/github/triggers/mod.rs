//! What a workflow says under `on`: which events start it, when it is due, and its inputs.
//!
//! `on` reads and checks the section against the `events` that are known, with a `filter` for each
//! list of patterns and a `schedule` for each `cron`. `matching` holds one event against the result.

mod events;
mod filter;
pub(super) mod inputs;
mod matching;
mod on;
mod schedule;

use super::{CONTEXT_KEYS, settings};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::submission::Context;

/// Whether an event starts a workflow.
#[derive(Debug)]
pub struct Verdict {
    pub matches: bool,
    /// Why or why not, as a sentence.
    pub reason: String,
}

/// One entry of `on.schedule`.
#[derive(Debug)]
pub struct Due {
    pub cron: String,
    pub timezone: String,
    /// In seconds since 1970. `None` if the entry names a date that never comes.
    pub next_at: Option<i64>,
}

/// `context` is the JSON that `submit` takes.
pub fn triggered(workflow: &str, context: &str, budget: &Budget) -> Result<Verdict> {
    let context = Context::parse(context, CONTEXT_KEYS, budget)?;
    settings::check(&context.values)?;
    on::read(workflow, budget)
        .and_then(|triggers| matching::judge(&triggers, &context.values, budget))
        .map_err(Error::of_file)
}

/// Each entry's first time later than `after`, which is in seconds since 1970.
pub fn schedules(workflow: &str, after: i64, budget: &Budget) -> Result<Vec<Due>> {
    let after = schedule::start(after)?;
    let triggers = on::read(workflow, budget).map_err(Error::of_file)?;
    let entries = triggers.iter().flat_map(|trigger| &trigger.schedules);
    entries.map(|schedule| schedule.next(after, budget).map_err(Error::of_file)).collect()
}
