//! Who claims, and which jobs it may have.

use std::rc::Rc;

use legwork_core::error::quote;
use legwork_core::stored::{Account, Labels};

#[derive(Clone)]
pub struct Runner {
    pub name: String,
    pub filters: Rc<Filters>,
}

impl std::ops::Deref for Runner {
    type Target = Filters;

    fn deref(&self) -> &Filters {
        &self.filters
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Filters {
    pub labels: Labels,
    /// `None` is every project. Otherwise it serves these, and all projects of `owners`.
    pub projects: Option<Vec<String>>,
    pub owners: Option<Vec<String>>,
    /// `None` is every dialect.
    pub dialects: Option<Vec<String>>,
    /// If given, a job must ask for at least one of these.
    pub requires: Option<Labels>,
}

impl Filters {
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
}

/// Whether a runner or a key with these `projects` and `owners` reaches the project.
pub fn serves(projects: Option<&[String]>, owners: Option<&[String]>, project: &str) -> bool {
    let lists = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
    let owner = project.split_once('/').map(|(owner, _)| owner);
    projects.is_none_or(|projects| lists(projects, project))
        || owners.zip(owner).is_some_and(|(owners, owner)| lists(owners, owner))
}
