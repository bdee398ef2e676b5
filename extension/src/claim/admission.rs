//! Whether a runner may get a job now, and the note that it was seen.

use std::cell::RefCell;
use std::collections::HashMap;

use legwork_core::engine::state::Time;
use legwork_core::stored;

use super::{Runner, patiently};
use crate::fleet::draining;
use crate::fleet::gates::Gate;
use crate::pg::{self, Advisory, Wanted, columns, give, query};

/// How stale the note that a runner was seen may get.
const SIGHTING_SECONDS: f64 = 30.0;
/// How long a backend remembers that a runner was noted and is not draining.
const MEMORY_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// It cannot be drained before this transaction ends.
    Admitted,
    Draining,
    /// An open transaction drains it, or another runner that has the same gate.
    Undecided,
}

#[derive(Default)]
struct Known {
    runners: HashMap<String, Runner>,
    /// The version of the list of draining runners, and the time, until which all this holds.
    valid_for: Option<(u64, Time)>,
}

thread_local!(static KNOWN: RefCell<Known> = RefCell::default());

#[derive(Default)]
struct Record {
    is_draining: bool,
    was_noted: bool,
}

columns!(Record { is_draining, was_noted });

/// For a runner that is known only by its name.
pub fn of_name(runner: &str) -> Admission {
    let passed = pass_gate(runner);
    decide(passed, pg::in_latest_snapshot(|| query!("runners/is_draining").is_true(&[&runner])))
}

/// Runs a claim, which says whether it got a job. The runner is noted only afterwards, since a claim
/// that has written something cannot wait for its rivals.
pub fn around<T>(runner: &Runner, claim: impl FnOnce(Admission) -> (T, bool)) -> T {
    let passed = pass_gate(&runner.name);
    let record = (!is_known(runner)).then(|| read_record(runner));
    let admission = decide(passed, record.as_ref().is_some_and(|record| record.is_draining));
    let (answer, got_a_job) = claim(admission);

    if record.as_ref().is_some_and(|it| !it.was_noted) && try_lock_sighting(&runner.name) {
        query!("runners/note").write(|wanted| give_runner(runner, wanted));
    }
    // A runner with no job has no attempt to be known by, so its next claim checks its note again.
    KNOWN.with_borrow_mut(|known| match got_a_job {
        true if record.is_none() => {}
        true => drop(known.runners.insert(runner.name.clone(), runner.clone())),
        false => drop(known.runners.remove(&runner.name)),
    });
    answer
}

/// Whoever writes a runner's note takes this first, so that no claim waits for the row.
fn try_lock_sighting(runner: &str) -> bool {
    // One of a few keys, so that a transaction which claims for many runners holds few locks.
    let key = stored::hash(["sighting"]) ^ (stored::hash([runner]) & 0xff);
    pg::try_lock(Advisory::UntilCommit, key)
}

/// A runner that is being noted just now is left out. Its next claim notes it again.
pub fn rename_in_sightings(old: &str, new: &str) {
    let mut runners: Vec<String> = query!("runners/seen_with_project").column(&[&old]);
    runners.retain(|runner| try_lock_sighting(runner));
    query!("runners/rename_project").run(&[&runners, &old, &new]);
}

fn decide(passed_gate: bool, is_draining: bool) -> Admission {
    match (passed_gate, is_draining) {
        (_, true) => Admission::Draining,
        (true, false) => Admission::Admitted,
        (false, false) => Admission::Undecided,
    }
}

fn pass_gate(runner: &str) -> bool {
    patiently(|| {
        let passed = Gate::of_runner(runner).try_pass();
        (passed, !passed)
    })
}

fn is_known(runner: &Runner) -> bool {
    let (version, now) = (draining::CHANGES.version(), pg::now());
    KNOWN.with_borrow_mut(|known| {
        if !known.valid_for.is_some_and(|(then, until)| then == version && now < until) {
            let valid_for = Some((version, now.after(MEMORY_SECONDS)));
            *known = Known { runners: HashMap::new(), valid_for };
        }
        known.runners.get(&runner.name) == Some(runner)
    })
}

fn read_record(runner: &Runner) -> Record {
    let mut found = pg::in_latest_snapshot(|| {
        query!("runners/record").exchange(|wanted| {
            give!(wanted; lately: pg::now().after(-SIGHTING_SECONDS));
            give_runner(runner, wanted);
        })
    });
    found.pop().unwrap_or_default()
}

fn give_runner(runner: &Runner, wanted: &mut Wanted) {
    give!(wanted; runner: runner.name, labels: runner.labels.0, projects: runner.projects,
          owners: runner.owners, dialects: runner.dialects,
          requires: runner.requires.as_ref().map(|labels| &labels.0[..]));
}
