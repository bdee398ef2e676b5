//! `delete_run` and `delete_project`. The engine never loads a run that is deleted, so one of any
//! size, or a damaged one, can go.

use legwork_core::engine::Child;
use legwork_core::engine::state::RunId;
use legwork_core::stored::Account;
use pgrx::prelude::*;

use crate::feed;
use crate::fleet::limits::{self, Accounts};
use crate::pg::{self, columns, query};
use crate::refusal::{self, not_found, raise, required};
use crate::store::{self, projects, with_engine};

const RUNS_AT_A_TIME: i64 = 1000;

struct Lost {
    feed_position: i64,
    accounts: Accounts,
}

columns!(Lost { feed_position, ..accounts: Accounts });

/// Removes the tickets and attempts of locked runs, and notes the attempts' accounts in `counted`.
/// Returns the feed position of the latest claim among them.
fn stop(runs: &[RunId], counted: &mut Vec<Accounts>) -> i64 {
    // A claim may put an offer back while the first statement waits for it. Without an offer or the
    // run's lock, no claim can move a throttled ticket.
    while query!("deletes/offers").is_true(&[&runs]) {}
    query!("deletes/throttled").run(&[&runs]);
    let lost: Vec<Lost> = query!("deletes/attempts").load(&[&runs]);
    counted.extend(lost.iter().map(|lost| lost.accounts));
    lost.iter().map(|lost| lost.feed_position).max().unwrap_or_default()
}

#[pg_extern(security_definer)]
fn delete_run(run: Option<i64>) {
    pg::require_primary();
    let run = required("run", run);
    // With the project's row held, no submission is about to supersede the run.
    let project = projects::enter_for(run);
    store::lock_project(project);
    if query!("deletes/lock_run").run(&[&run]) == 0 {
        raise(not_found("run", run));
    }
    query!("history/forget_run").run(&[&run]);
    let (runs, mut counted) = (&[run][..], Vec::new());
    let latest_claim = stop(runs, &mut counted);
    let ordered = query!("deletes/upcoming").rows(&[&run], |row| (row.next(), row.next()));
    let heirs = query!("deletes/leave_groups").rows(&[&run], |row| (row.next(), row.next()));
    let children: Vec<Child> = query!("children/of_run").load(&[&run]);
    query!("deletes/events_of_run").run(&[&run, &project, &latest_claim]);
    feed::append_deletions(runs, latest_claim);
    query!("deletes/runs").run(&[&runs]);
    with_engine(|engine| {
        engine.cancel_children(children);
        engine.hand_groups_to(heirs);
        engine.reorder_groups(ordered);
        engine.free_locks_of(run);
        Ok(())
    });
    limits::count_out(counted);
}

#[pg_extern(security_definer)]
fn delete_project(project: Option<String>) {
    pg::require_primary();
    let name = refusal::name("project", project);
    let project = projects::enter_existing(&name);
    store::lock_project(project);
    let (mut after, mut counted): (RunId, _) = (0, Vec::new());
    loop {
        let runs: Vec<RunId> =
            query!("deletes/lock_runs").column(&[&name, &after, &RUNS_AT_A_TIME]);
        let Some(&last) = runs.last() else { break };
        feed::append_deletions(&runs, stop(&runs, &mut counted));
        query!("deletes/runs").run(&[&runs]);
        after = last;
    }
    query!("deletes/events_of_project").run(&[&project]);
    query!("deletes/project").run(&[&project, &name, &Account::owner_of(&name)]);
    limits::remove_project(project, counted);
}
