//! What is stored with the link from a job to the run that it started.

use serde::{Deserialize, Serialize};

/// How the job's ending follows that of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Follow {
    /// The job succeeds as soon as the run is submitted.
    Not,
    /// It ends as the run does, but fails if the run is skipped.
    UnlessSkipped,
    Exactly,
}
