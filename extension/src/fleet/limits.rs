//! Exact limits on the running jobs of a label, an owner or a project.
//!
//! Locks come in this order: gates by number, then limits by account. Both come after all that the
//! engine locks, so counting an attempt out is the last thing that a call does.

use std::collections::{BTreeMap, BTreeSet};

use legwork_core::engine::state::{LabelSet, ProjectId};
use legwork_core::stored::{Account, AccountKind};
use pgrx::PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;

use super::gates::Gate;
use super::settings::{CHANGES, Settings};
use crate::pg::{self, columns, query};
use crate::refusal::{Refusal, raise};
use crate::store::label_sets;
use crate::wakeups;

/// Whose limits a job is under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Accounts {
    pub label_set: LabelSet,
    pub owner: Account,
    pub project: ProjectId,
}

columns!(Accounts { label_set, owner, project });

impl Accounts {
    pub fn include(self, account: Account) -> bool {
        match account.kind() {
            AccountKind::Label => label_sets::accounts(self.label_set).contains(&account),
            AccountKind::Owner => self.owner == account,
            AccountKind::Project => Account::project(self.project) == account,
        }
    }

    /// In the order that their limits are locked in.
    pub fn list(self) -> Vec<Account> {
        let owner = Some(self.owner).filter(|&owner| owner != Account::NOBODY);
        let labels = label_sets::accounts(self.label_set);
        labels.iter().copied().chain(owner).chain([Account::project(self.project)]).collect()
    }
}

/// Sets a limit, or lifts it with `None`. A new one starts with the jobs that already run.
pub fn set(account: Account, name: &str, max_running: Option<i32>) {
    pg::require_primary();
    // In an old snapshot, a real change could look like none.
    if pg::in_latest_snapshot(|| query!("limits/max_running").value(&[&account])) == max_running {
        return;
    }
    let is_changed =
        max_running.is_some() && query!("limits/change").is_true(&[&account, &max_running]);
    if !is_changed {
        Gate::of(account).shut();
        CHANGES.announce();
        // Claims that committed after this transaction's snapshot must be counted too.
        let kind = account.kind().as_str();
        let running = max_running.and_then(|_| {
            pg::in_latest_snapshot(|| query!("limits/count").value(&[&account, &kind]))
        });
        query!("limits/set").run(&[&account, &kind, &name, &max_running, &running.unwrap_or(0)]);
    }
    wakeups::announce();
}

/// Sets a weight, or with `None` only makes sure that the account has one. It comes after `set`,
/// which may have to wait at the gate and must not hold the account's row meanwhile.
pub fn weigh(account: Account, name: &str, weight: Option<i32>) {
    pg::require_primary();
    if !pg::in_latest_snapshot(|| query!("limits/has_weight").is_true(&[&account, &weight])) {
        CHANGES.announce();
        query!("limits/weigh").run(&[&account, &account.kind().as_str(), &name, &weight]);
    }
}

/// How the running jobs of each account change, in the order that limits are locked in.
type Counts = BTreeMap<Account, i32>;

/// Counts out attempts that have ended.
pub fn count_out(ended: impl IntoIterator<Item = Accounts>) {
    let counts = counts_of_ended(ended);
    pass_gates(counts.keys().copied());
    add(&counts);
}

/// Waits for the project's open claims, and keeps new ones out until commit. On the way it passes
/// the gates of `others`, which are labels and owners.
pub fn stop_claims(project: ProjectId, others: impl IntoIterator<Item = Account>) {
    pass_gates(others);
    Gate::of(Account::project(project)).shut();
}

/// Counts running jobs over to another owner, even past its limit. Both gates must have been passed.
pub fn transfer(from: Account, to: Account, running: i32) {
    if running > 0 {
        add(&Counts::from([(from, -running), (to, running)]));
    }
}

/// Counts out a deleted project's attempts, and removes its limit and its weight.
pub fn remove_project(project: ProjectId, ended: Vec<Accounts>) {
    let (account, mut counts) = (Account::project(project), counts_of_ended(ended));
    counts.remove(&account);
    stop_claims(project, counts.keys().copied());
    add(&counts);
    CHANGES.announce();
    query!("limits/remove").run(&[&account]);
}

fn counts_of_ended(ended: impl IntoIterator<Item = Accounts>) -> Counts {
    let mut counts = Counts::new();
    for account in ended.into_iter().flat_map(Accounts::list) {
        *counts.entry(account).or_default() -= 1;
    }
    counts
}

fn pass_gates(accounts: impl IntoIterator<Item = Account>) {
    BTreeSet::from_iter(accounts.into_iter().map(Gate::of)).into_iter().for_each(Gate::pass);
}

fn add(counts: &Counts) {
    if counts.is_empty() {
        return;
    }
    let settings = Settings::current();
    for (account, change) in counts.iter().filter(|(it, _)| settings.limited.contains(it)) {
        match query!("limits/add").value(&[account, change]) {
            Some(true) => wakeups::announce(),
            Some(false) => {}
            None => snapshot_is_too_old(),
        }
    }
}

/// For a limit that exists, and that this transaction cannot see.
pub(super) fn snapshot_is_too_old() -> ! {
    CHANGES.forget();
    let message = "a limit was set after this transaction began; try again".to_owned();
    raise(Refusal::new(ERRCODE_T_R_SERIALIZATION_FAILURE, message))
}
