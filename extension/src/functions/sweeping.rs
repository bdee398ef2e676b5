//! `sweep`: ends the attempts that have run out, and reviews the runs that have a timer due or news of a child.
//! Then it adds the runs that have finished to the history.

use std::collections::HashMap;

use legwork_core::budget::{SWEEP_BYTES, SWEEP_PROJECT_BYTES};
use legwork_core::engine::state::{JobId, ProjectId, RunId, Time};
use legwork_core::engine::{Ended, Engine, News};
use legwork_core::error::Result;
use legwork_core::stored::Account;
use pgrx::prelude::*;

use super::ending::{MOST_ATTEMPTS, attempts};
use crate::claim::patiently;
use crate::clock;
use crate::fleet::Tally;
use crate::fleet::limits::{self, Accounts};
use crate::pg::{self, columns, give, one_or_many, query};
use crate::refusal::OrRaise;
use crate::store::Tables;

/// An attempt that has run out or, with no job, a run to review.
struct Item {
    run: RunId,
    job: Option<JobId>,
    accounts: Accounts,
}

columns!(Item { run, job, ..accounts: Accounts });

/// What is due in one run.
#[derive(Default)]
struct Due {
    project: ProjectId,
    expired: Vec<(JobId, Accounts)>,
    needs_review: bool,
}

#[pg_extern(security_definer)]
fn sweep() -> i32 {
    let now = clock::time_to_sweep_by().filter(|now| query!("sweeps/any_due").is_true(&[now]));
    let moved = now.map_or(0, |now| patiently(|| sweep_due_runs(now)));
    // This comes last, because it locks runs without their projects' locks and so must not wait afterwards.
    if query!("history/any_uncounted").is_true(&[])
        && let Err(error) = pg::contain_damage(|| query!("history/count").run(&[]))
    {
        warning!("legwork could not add finished runs to its history: {error}");
    }
    moved as i32
}

/// Returns how many jobs it moved, and whether other transactions held every run that was due.
fn sweep_due_runs(now: Time) -> (usize, bool) {
    let (mut moved, mut all_busy, mut total) = (0, true, 0);
    let mut spent: HashMap<ProjectId, usize> = HashMap::new();
    let (mut tally, mut counted) = (Tally::default(), Vec::new());
    for (run, mut due) in due_runs(now) {
        let spent = spent.entry(due.project).or_default();
        if *spent >= SWEEP_PROJECT_BYTES || total >= SWEEP_BYTES {
            continue;
        }
        // An attempt is left for later if counting it out of its limits would have to wait.
        due.expired.retain(|&(_, accounts)| tally.try_lock(accounts));
        if due.expired.is_empty() && !due.needs_review {
            continue;
        }
        let tables = Tables::default();
        let mut engine = Engine::new(&tables, pg::interrupt);
        let outcome = pg::contain_damage(|| sweep_run(&mut engine, run, &due, now).or_raise());
        total += engine.bytes_in_all();
        match outcome {
            Ok(None) => continue,
            Ok(Some(swept)) => {
                moved += swept.moved;
                *spent += engine.bytes_in_all();
                counted.extend(swept.counted);
            }
            // It will fail again, so charging its project would keep out that project's other runs.
            Err(error) => warning!("legwork could not sweep run {run}: {error}"),
        }
        all_busy = false;
    }
    limits::count_out(counted);
    (moved, all_busy)
}

/// In the order to take them in.
fn due_runs(now: Time) -> Vec<(RunId, Due)> {
    let items = query!("sweeps/due").load(&[&now, &(MOST_ATTEMPTS as i64)]);
    let (mut order, mut runs) = (Vec::new(), HashMap::new());
    for Item { run, job, accounts } in items {
        let due = runs.entry(run).or_insert_with(|| {
            order.push(run);
            Due { project: accounts.project, ..Due::default() }
        });
        due.expired.extend(job.map(|job| (job, accounts)));
        due.needs_review |= job.is_none();
    }
    order.iter().filter_map(|run| runs.remove_entry(run)).collect()
}

struct Swept {
    moved: usize,
    /// The accounts of each attempt that ended.
    counted: Vec<Accounts>,
}

/// `None` if another transaction holds the run.
fn sweep_run(engine: &mut Engine, run: RunId, due: &Due, now: Time) -> Result<Option<Swept>> {
    let Some(project) = query!("sweeps/try_lock").value::<String>(&[&run]) else { return Ok(None) };
    // After a move to another owner, the limits that this sweep has locked are the wrong ones.
    if due.expired.iter().any(|(_, accounts)| accounts.owner != Account::owner_of(&project)) {
        return Ok(None);
    }
    engine.lock(&[run]);
    let removed = one_or_many!("attempts/end").exchange(&due.expired, |&(job, _), wanted| {
        give!(wanted; run: run, job: job, token: None::<&str>, runner: None::<&str>, expired_by: now);
    });
    let mut counted = Vec::new();
    let removed = attempts(removed, &mut counted);
    let ended = Vec::from_iter(removed.into_iter().map(|attempt| Ended { attempt, report: None }));
    let lost = ended.iter().filter(|ended| ended.attempt.lease_ran_out()).count() as i32;
    let expired = ended.len();
    engine.end_attempts(ended)?;
    let mut moved = expired;
    if due.needs_review {
        let news: Vec<News> = query!("children/take_news").load(&[&run]);
        moved += engine.review(run)? + news.len();
        news.into_iter().for_each(|news| engine.hear(news));
    }
    engine.commit()?;
    if lost > 0 {
        query!("attempts/count_lost_leases").run(&[&lost]);
    }
    Ok(Some(Swept { moved, counted }))
}
