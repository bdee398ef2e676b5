//! What is stored with each run.

use serde::{Deserialize, Serialize};

use crate::front_end::Ending;

/// How the engine treats a whole run. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// A re-run repeats every dependent and needs a finished run. Otherwise it repeats only the
    /// dependents that were skipped, and may happen while the run goes on.
    pub rerun_repeats_dependents: bool,
    pub rerun_limit: Option<RerunLimit>,
    /// A cancelled run that has a failure ends `failure`, not `cancelled`.
    pub failure_outranks_cancel: bool,
    /// The first failure that is neither allowed nor retried cancels the run.
    pub cancel_on_failure: bool,
    /// What waits for a blocked job is decided as soon as that is cancelled, not when its turn comes.
    pub cancel_ends_wait: bool,
    /// How a run ends when none of its jobs ran.
    pub with_no_work: Ending,
    #[serde(alias = "line")]
    pub branch: Option<Branch>,
    /// A job on offer for this long with no taker fails.
    pub queue_limit: Option<u32>,
    /// A job that is `manual` for this long fails.
    pub approval_limit: Option<u32>,
    /// A run this old is cancelled.
    pub run_limit: Option<u32>,
    /// How long an idle batch may wait for a piece.
    pub linger: f64,
    /// Some leg has a `Policy::ordered_group`. Other runs are spared the search for one.
    #[serde(skip_serializing_if = "super::is_default")]
    pub has_ordered_groups: bool,
    /// Why the stored text could not be read. The other fields then have their defaults.
    #[serde(skip)]
    pub damage: Option<String>,
}

impl Rules {
    /// Never fails, so that a damaged run can still be failed or cancelled.
    pub fn read(text: &str) -> Self {
        super::read(text)
            .unwrap_or_else(|error| Self { damage: Some(error.to_string()), ..Self::default() })
    }
}

/// How often a run may be re-run, and for how long after its submission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RerunLimit {
    pub count: u32,
    pub seconds: u32,
}

/// A branch, on which a newer run supersedes older runs of other commits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Branch {
    pub name: String,
    /// `None` differs from every commit.
    pub commit: Option<String>,
    pub on_new_commit: OnNewCommit,
    /// It supersedes nothing itself: it may start long after its commit was the newest.
    #[serde(skip_serializing_if = "super::is_default")]
    pub only_yields: bool,
}

impl Branch {
    /// The name under which newer runs find a run that they may supersede.
    pub fn yields_on(&self) -> Option<&str> {
        (self.on_new_commit != OnNewCommit::Nothing).then_some(&self.name)
    }
}

/// What happens to this run when a newer one supersedes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnNewCommit {
    /// It is cancelled, unless a job that `shields_run` is running, has passed or has failed.
    CancelRun,
    CancelInterruptible,
    #[default]
    Nothing,
}
