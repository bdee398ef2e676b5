//! An operator's controls over the fleet.

use legwork_core::error::{Error, quote};
use legwork_core::stored::{Account, Labels};
use pgrx::prelude::*;

use crate::fleet::{draining, limits};
use crate::pg::{self, query};
use crate::refusal::{self, raise, required};
use crate::store::projects;

/// `max_running` as the functions take it: -1 lifts the limit.
fn limit(max_running: i32) -> Option<i32> {
    if max_running < -1 {
        raise(Error::invalid(format!(
            "max_running is {max_running}; expected a number of jobs, 0 to pause, or -1 for no cap"
        )));
    }
    (max_running >= 0).then_some(max_running)
}

fn check_weight(weight: Option<i32>) {
    if let Some(found @ ..1) = weight {
        raise(Error::invalid(format!("weight is {found}; expected 1 or more")));
    }
}

pub fn owner_name(argument: &str, owner: Option<String>) -> String {
    let owner = refusal::name(argument, owner);
    if owner.contains('/') {
        raise(Error::invalid(format!(
            "{argument} is {}; expected the part of a project's name before its first /",
            quote(&owner)
        )));
    }
    owner
}

#[pg_extern(security_definer)]
fn configure(
    _arity: pg::Arity<4>,
    project: Option<String>,
    max_running: default!(Option<i32>, "NULL"),
    weight: default!(Option<i32>, "NULL"),
    reorder: default!(Option<bool>, "NULL"),
) {
    let (name, limit) = (refusal::name("project", project), max_running.map(limit));
    check_weight(weight);
    let project = projects::enter(&name);
    if let Some(reorder) = reorder {
        query!("projects/set_reorder").run(&[&project, &reorder]);
    }
    let account = Account::project(project);
    if let Some(limit) = limit {
        limits::set(account, &name, limit);
    }
    if weight.is_some() {
        limits::weigh(account, &name, weight);
    }
}

#[pg_extern(security_definer)]
fn configure_owner(
    owner: Option<String>,
    max_running: default!(Option<i32>, "NULL"),
    weight: default!(Option<i32>, "NULL"),
) {
    let (name, limit) = (owner_name("owner", owner), max_running.map(limit));
    check_weight(weight);
    let account = Account::owner(&name);
    if let Some(limit) = limit {
        limits::set(account, &name, limit);
    }
    limits::weigh(account, &name, weight);
}

#[pg_extern(security_definer)]
fn limit_label(label: Option<String>, max_running: Option<i32>) {
    let label = refusal::name("label", label).to_lowercase();
    limits::set(Account::label(&label), &label, limit(required("max_running", max_running)));
}

#[pg_extern(security_definer)]
fn drain(runner: Option<String>) {
    draining::drain(&refusal::name("runner", runner));
}

#[pg_extern(security_definer)]
fn resume(runner: Option<String>) {
    draining::resume(&refusal::name("runner", runner));
}

#[pg_extern(immutable, parallel_safe)]
fn _owner_account(project: &str) -> i64 {
    Account::owner_of(project).0
}

#[pg_extern(immutable, parallel_safe)]
fn _label_accounts(labels: Vec<String>) -> Vec<i64> {
    Labels::new(&labels).accounts().into_iter().map(|account| account.0).collect()
}
