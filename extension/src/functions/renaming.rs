//! `rename_project`. Most rows know their project by its id, so only the copies of its name, and of
//! its owner, have to change.

use legwork_core::engine::state::ProjectId;
use legwork_core::error::quote;
use legwork_core::stored::Account;
use pgrx::PgSqlErrorCode::ERRCODE_UNIQUE_VIOLATION;
use pgrx::prelude::*;

use crate::fleet::limits;
use crate::pg::{self, query};
use crate::refusal::{self, Refusal, raise};
use crate::store::{self, projects};
use crate::{claim, wakeups};

#[pg_extern(security_definer)]
fn rename_project(old: Option<String>, new: Option<String>) {
    pg::require_primary();
    let (old, new) = (refusal::name("old", old), refusal::name("new", new));
    let project = projects::enter_existing(&old);
    if query!("projects/rename").run(&[&project, &new]) == 0 {
        let message = format!("a project named {} exists; rename or delete it first", quote(&new));
        raise(Refusal::new(ERRCODE_UNIQUE_VIOLATION, message));
    }
    if query!("projects/rename_in_keys").run(&[&old, &new]) > 0 {
        wakeups::announce_keys();
    }
    store::lock_project(project);
    query!("projects/rename_runs").run(&[&old, &new]);
    let (from, to) = (Account::owner_of(&old), Account::owner_of(&new));
    if from != to {
        change_owner(project, from, to);
    }
    query!("limits/rename").run(&[&Account::project(project), &new]);
    claim::rename_in_sightings(&old, &new);
    // Its offers may now suit runners that wait.
    wakeups::announce();
}

/// The project's runs are locked, so only claims could still start or move its jobs.
fn change_owner(project: ProjectId, from: Account, to: Account) {
    limits::stop_claims(project, [from, to]);
    query!("projects/move_offers").run(&[&project, &to, &pg::transaction_id()]);
    let running = query!("projects/move_attempts").run(&[&project, &to]);
    limits::transfer(from, to, running as i32);
}
