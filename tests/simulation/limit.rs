//! What an operator can limit. Draining a runner is, to the tests, a limit of 0 on it.

use fastrand::Rng;

use crate::pick;
use crate::session::ALL_LABELS;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Label(String),
    Owner(String),
    Project(String),
    Runner(String),
}

pub fn owner(project: &str) -> &str {
    project.split_once('/').unwrap().0
}

impl Limit {
    /// All that a job is under when this runner starts it.
    pub fn all_over(project: &str, labels: &[String], runner: &str) -> Vec<Self> {
        let labels = labels.iter().map(|label| Self::Label(label.to_lowercase()));
        let others = [
            Self::Owner(owner(project).to_owned()),
            Self::Project(project.to_owned()),
            Self::Runner(runner.to_owned()),
        ];
        labels.chain(others).collect()
    }

    /// A label, an owner or a project, with a size for it. Wider ones get up to `widest`.
    pub fn random(rng: &mut Rng, projects: &[String], widest: usize) -> (Self, usize) {
        let project = pick(rng, projects).unwrap();
        match rng.u8(..3) {
            0 => (Self::Label(pick(rng, ALL_LABELS).unwrap().to_owned()), rng.usize(1..=widest)),
            1 => (Self::Owner(owner(&project).to_owned()), rng.usize(1..=widest)),
            _ => (Self::Project(project), rng.usize(1..=widest.min(5))),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Label(_) => "label",
            Self::Owner(_) => "owner",
            Self::Project(_) => "project",
            Self::Runner(_) => "runner",
        }
    }
}
