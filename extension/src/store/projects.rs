//! A project's row, which is the first thing that a submission or a change of settings locks.

use legwork_core::engine::state::ProjectId;

use crate::pg::query;
use crate::refusal::required;

/// Creates the project if it is new, and holds its row until commit.
pub fn enter(name: &str) -> ProjectId {
    required("project", query!("runs/enter_project").value(&[&name]))
}
