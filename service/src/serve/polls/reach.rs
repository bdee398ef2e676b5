//! Which runners can take which jobs, by the rules that a claim follows in the database.

use std::sync::Arc;

/// What a runner's key says.
pub struct Runner {
    pub name: String,
    pub reach: Arc<Reach>,
}

/// All that decides which jobs a runner may take: runners of equal reach stand in for each other.
/// Labels are in lower case.
#[derive(PartialEq, Eq, Hash)]
pub struct Reach {
    pub labels: Vec<String>,
    /// `None` is every project. Otherwise it serves these, and all projects of `owners`.
    pub projects: Option<Vec<String>>,
    pub owners: Option<Vec<String>>,
    pub dialects: Option<Vec<String>>,
    /// If given, a job must ask for at least one of these.
    pub requires: Option<Vec<String>>,
}

/// A kind of job that could be claimed now.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Offer {
    pub project: String,
    pub labels: Vec<String>,
    pub dialect: String,
    /// The limits that such jobs count against.
    pub limits: Vec<i64>,
}

impl Reach {
    pub(super) fn covers(&self, offer: &Offer) -> bool {
        let owner = offer.project.split_once('/').map(|(owner, _)| owner);
        let serves = self.projects.as_ref().is_none_or(|names| names.contains(&offer.project))
            || self.owners.iter().flatten().any(|name| Some(name.as_str()) == owner);
        let is_asked_for = |label| offer.labels.contains(label);
        serves
            && offer.labels.iter().all(|label| self.labels.contains(label))
            && self.dialects.as_ref().is_none_or(|names| names.contains(&offer.dialect))
            && self.requires.as_ref().is_none_or(|labels| labels.iter().any(is_asked_for))
    }
}
