//! Whether a runner may get a job now, and the note that it was seen.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use legwork_core::engine::state::Time;
use legwork_core::stored;

use super::{Filters, Runner, patiently};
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
    runners: HashMap<String, Rc<Filters>>,
    /// The version of the list of draining runners, and the time, until which all this holds.
    valid_for: Option<(u64, Time)>,
}

thread_local!(static KNOWN: RefCell<Known> = RefCell::default());

struct Record {
    runner: String,
    is_draining: bool,
    was_noted: bool,
}

columns!(Record { runner, is_draining, was_noted });

/// For a runner that is known only by its name.
pub fn of_name(runner: &str) -> Admission {
    let passed = pass_gate(runner);
    decide(passed, pg::in_latest_snapshot(|| query!("runners/is_draining").is_true(&[&runner])))
}

/// Runs a claim, which says whether it got a job.
pub fn around<T>(runner: &Runner, claim: impl FnOnce(Admission) -> (T, bool)) -> T {
    let passed = pass_gate(&runner.name);
    let records = Records::read(&runner.filters, [&*runner.name]);
    let (answer, got_a_job) = claim(records.admission(&runner.name, passed));
    records.note([(&*runner.name, got_a_job)]);
    answer
}

/// What is stored of some runners that have the same filters, but for those that this backend knows.
pub struct Records<'a> {
    filters: &'a Rc<Filters>,
    by_name: HashMap<String, Record>,
}

impl<'a> Records<'a> {
    /// Their gates must have been tried.
    pub fn read<'n>(filters: &'a Rc<Filters>, names: impl IntoIterator<Item = &'n str>) -> Self {
        let (runners, mut found) = (unknown(filters, names), Vec::<Record>::new());
        if !runners.is_empty() {
            found = pg::in_latest_snapshot(|| {
                query!("runners/record").exchange(|wanted| {
                    give!(wanted; lately: pg::now().after(-SIGHTING_SECONDS));
                    give_runners(&runners, filters, wanted);
                })
            });
        }
        Self { filters, by_name: found.into_iter().map(|it| (it.runner.clone(), it)).collect() }
    }

    pub fn admission(&self, runner: &str, passed_gate: bool) -> Admission {
        decide(passed_gate, self.by_name.get(runner).is_some_and(|record| record.is_draining))
    }

    /// Takes each runner with whether it got a job. This comes after the claim, since one that has
    /// written something cannot wait for its rivals.
    pub fn note<'n>(self, outcomes: impl IntoIterator<Item = (&'n str, bool)>) {
        let due = self.by_name.values().filter(|it| !it.was_noted && try_lock_sighting(&it.runner));
        let due = Vec::from_iter(due.map(|record| record.runner.clone()));
        if !due.is_empty() {
            query!("runners/note").write(|wanted| give_runners(&due, self.filters, wanted));
        }
        // A runner with no job has no attempt to be known by, so its next claim checks its note again.
        KNOWN.with_borrow_mut(|known| {
            for (runner, got_a_job) in outcomes {
                if !got_a_job {
                    known.runners.remove(runner);
                } else if self.by_name.contains_key(runner) {
                    known.runners.insert(runner.to_owned(), self.filters.clone());
                }
            }
        });
    }
}

/// Whoever writes a runner's note takes this first, so that no claim waits for the row.
fn try_lock_sighting(runner: &str) -> bool {
    // One of a few keys, so that a transaction which claims for many runners holds few locks.
    let key = stored::hash(["sighting"]) ^ (stored::hash([runner]) & 0x3f);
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

/// Those of the runners that this backend does not know with these filters, each once.
fn unknown<'n>(filters: &Rc<Filters>, names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
    let (version, now) = (draining::CHANGES.version(), pg::now());
    KNOWN.with_borrow_mut(|known| {
        if !known.valid_for.is_some_and(|(then, until)| then == version && now < until) {
            let valid_for = Some((version, now.after(MEMORY_SECONDS)));
            *known = Known { runners: HashMap::new(), valid_for };
        }
        let names = names.into_iter().filter(|&name| known.runners.get(name) != Some(filters));
        BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
    })
}

fn give_runners(runners: &[String], filters: &Filters, wanted: &mut Wanted) {
    give!(wanted; runners: runners, labels: filters.labels.0, projects: filters.projects,
          owners: filters.owners, dialects: filters.dialects,
          requires: filters.requires.as_ref().map(|labels| &labels.0[..]));
}
