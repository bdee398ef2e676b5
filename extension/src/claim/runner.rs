//! Who claims, which jobs it may have, and the note that it was seen.

use std::cell::RefCell;
use std::collections::HashMap;

use legwork_core::engine::state::Time;
use legwork_core::error::quote;
use legwork_core::stored::{self, Account, Labels};

use super::patiently;
use crate::fleet::draining;
use crate::fleet::gates::Gate;
use crate::pg::{self, Advisory, Wanted, give, query};

/// How stale the note that a runner was seen may get.
const SIGHTING_SECONDS: f64 = 30.0;
/// How long a backend remembers that a runner was noted and is not draining.
const MEMORY_SECONDS: f64 = 10.0;

#[derive(Clone, PartialEq, Eq)]
pub struct Runner {
    pub name: String,
    pub labels: Labels,
    /// `None` is every project. Otherwise it serves these, and all projects of `owners`.
    pub projects: Option<Vec<String>>,
    pub owners: Option<Vec<String>>,
    /// `None` is every dialect.
    pub dialects: Option<Vec<String>>,
    /// If given, a job must ask for at least one of these.
    pub requires: Option<Labels>,
}

#[derive(Default)]
struct Admitted {
    runners: HashMap<String, Runner>,
    /// Of the list of draining runners, and until when all this holds.
    valid_for: Option<(u64, Time)>,
}

thread_local!(static ADMITTED: RefCell<Admitted> = RefCell::default());

impl Runner {
    pub fn serves(&self, project: &str) -> bool {
        serves(self.projects.as_deref(), self.owners.as_deref(), project)
    }

    pub fn speaks(&self, dialect: &str) -> bool {
        self.dialects.as_ref().is_none_or(|dialects| dialects.iter().any(|own| own == dialect))
    }

    pub(super) fn owner_accounts(&self) -> impl Iterator<Item = Account> {
        self.owners.iter().flatten().map(|owner| Account::owner(owner))
    }

    /// Why it may not have such a job of one of its projects, if so.
    pub(super) fn objection(&self, dialect: &str, labels: &Labels) -> Option<String> {
        let listed = |labels: &Labels| quote(&labels.0.join(", "));
        let unmet = self.requires.as_ref().filter(|wanted| !wanted.overlaps(labels));
        if !self.labels.covers(labels) {
            Some(format!("it needs the labels {}", listed(labels)))
        } else if !self.speaks(dialect) {
            Some(format!("the runner takes no job of the dialect {}", quote(dialect)))
        } else {
            unmet
                .map(|wanted| format!("the runner takes only jobs that ask for {}", listed(wanted)))
        }
    }

    /// Whether it may get a job now. If so, it cannot be drained before this transaction ends.
    /// Asking also notes that it was seen.
    pub(super) fn is_admitted(&self) -> bool {
        let passed = pass_gate(&self.name);
        let (version, now) = (draining::CHANGES.version(), pg::now());
        let is_known = ADMITTED.with_borrow_mut(|known| {
            if !known.valid_for.is_some_and(|(then, until)| then == version && now < until) {
                let valid_for = Some((version, now.after(MEMORY_SECONDS)));
                *known = Admitted { runners: HashMap::new(), valid_for };
            }
            known.runners.get(&self.name) == Some(self)
        });
        if is_known {
            return passed;
        }
        let lately = now.after(-SIGHTING_SECONDS);
        let Standing { is_draining, was_noted } = pg::in_latest_snapshot(|| {
            let found = query!("runners/standing").exchange(|wanted| {
                give!(wanted; lately: lately);
                self.give(wanted);
            });
            found.into_iter().next().unwrap_or_default()
        });
        if !was_noted && pg::try_lock(Advisory::UntilCommit, self.sighting_lock()) {
            query!("runners/note").write(|wanted| self.give(wanted));
        }
        if !is_draining {
            ADMITTED.with_borrow_mut(|known| known.runners.insert(self.name.clone(), self.clone()));
        }
        passed && !is_draining
    }

    /// `is_admitted`, for a runner that is known only by its name.
    pub(super) fn is_accepting(name: &str) -> bool {
        pass_gate(name)
            && !pg::in_latest_snapshot(|| query!("runners/is_draining").is_true(&[&name]))
    }

    /// A claim that got nothing leaves no attempt to know the runner by, so its next one checks the note.
    pub(super) fn came_in_vain(&self) {
        ADMITTED.with_borrow_mut(|known| known.runners.remove(&self.name));
    }

    fn give(&self, wanted: &mut Wanted) {
        give!(wanted; runner: self.name, labels: self.labels.0, projects: self.projects, owners: self.owners,
              dialects: self.dialects, requires: self.requires.as_ref().map(|labels| &labels.0[..]));
    }

    /// One of a few hundred keys, so that a transaction which claims for many runners holds few locks.
    fn sighting_lock(&self) -> i64 {
        stored::hash(["sighting"]) ^ (stored::hash([self.name.as_str()]) & 0xff)
    }
}

#[derive(Default)]
struct Standing {
    is_draining: bool,
    was_noted: bool,
}

pg::columns!(Standing { is_draining, was_noted });

fn pass_gate(runner: &str) -> bool {
    patiently(|| {
        let passed = Gate::of_runner(runner).try_pass();
        (passed, !passed)
    })
}

/// Whether a runner or a key with these `projects` and `owners` reaches the project.
pub fn serves(projects: Option<&[String]>, owners: Option<&[String]>, project: &str) -> bool {
    let lists = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
    let owner = project.split_once('/').map(|(owner, _)| owner);
    projects.is_none_or(|projects| lists(projects, project))
        || owners.zip(owner).is_some_and(|(owners, owner)| lists(owners, owner))
}
