//! A project's row, which is the first thing that a submission, a change of settings, a rename or a
//! delete locks.

use legwork_core::engine::state::{ProjectId, RunId};
use legwork_core::error::{Error, Kind, quote};

use crate::pg::query;
use crate::refusal::{not_found, raise, required};

/// Creates the project if it is new, and holds its row until commit.
pub fn enter(name: &str) -> ProjectId {
    required("project", query!("runs/enter_project").value(&[&name]))
}

/// Like `enter`, but refuses a project that does not exist.
pub fn enter_existing(name: &str) -> ProjectId {
    query!("projects/enter").value(&[&name]).unwrap_or_else(|| {
        raise(Error::new(Kind::NotFound, format!("there is no project {}", quote(name))))
    })
}

/// Holds the row of the run's project, whatever that is called by the time it is free.
pub fn enter_for(run: RunId) -> ProjectId {
    query!("projects/enter_for_run").value(&[&run]).unwrap_or_else(|| raise(not_found("run", run)))
}
