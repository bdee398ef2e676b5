//! Functions that steer a run from outside.

use legwork_core::budget::{self, Budget};
use legwork_core::engine::Rerun;
use legwork_core::engine::state::{JobId, RunId};
use legwork_core::error::{Error, Result};
use legwork_core::submission;
use pgrx::prelude::*;

use crate::claim;
use crate::pg::{self, Json, query};
use crate::refusal::{OrRaise, not_found, raise, required};
use crate::store::{self, tickets, with_engine};

fn locate(job: Option<JobId>) -> (RunId, JobId) {
    pg::require_primary();
    let job = required("job", job);
    (claim::locate(job).unwrap_or_else(|| raise(not_found("job", job))).run, job)
}

/// New files may bring concurrency groups to a run that had none.
fn expect_groups(run: RunId) {
    pg::require_primary();
    store::lock_project(
        query!("runs/project").value(&[&run]).unwrap_or_else(|| raise(not_found("run", run))),
    );
    query!("runs/set_uses_groups").run(&[&run]);
}

#[pg_extern(security_definer)]
fn cancel(run: Option<i64>) {
    with_engine(|engine| engine.cancel_run(required("run", run)));
}

#[pg_extern(security_definer)]
fn cancel_job(job: Option<i64>) {
    let (run, job) = locate(job);
    with_engine(|engine| engine.cancel_job(run, job));
}

#[pg_extern(security_definer)]
fn play(_arity: pg::Arity<2>, job: Option<i64>, variables: default!(Option<Json>, "NULL")) {
    let (run, job) = locate(job);
    let variables = variables.as_ref().and_then(|json| played_variables(&json.0).or_raise());
    let was_rerun =
        with_engine(|engine| engine.play(run, job).and_then(|()| engine.was_rerun(run)));
    // Only after a re-run can the job have the variables of an earlier play.
    if variables.is_none() && !was_rerun {
        return;
    }
    let played = claim::ask_about(job, |it| {
        it.front_end.played(it.node, it.leg, variables).map_err(|error| error.in_job(&it.job.name))
    });
    // A job that cannot be loaded fails at its claim, so it may still be played.
    let played = if variables.is_some() { played.or_raise() } else { played.unwrap_or_default() };
    if let Some(data) = played {
        query!("jobs/set_data").run(&[&job, &data]);
    }
}

/// The JSON object, unless it gives no variable.
fn played_variables(json: &str) -> Result<Option<&str>> {
    budget::within("bytes in variables", json.len(), budget::PLAYED_BYTES)?;
    if json.trim() == "null" {
        return Ok(None);
    }
    let entries = submission::object("variables", json, &Budget::new(pg::interrupt))?;
    Ok(entries.values().any(|value| !value.is_null()).then_some(json))
}

#[pg_extern(security_definer)]
fn rerun(
    run: Option<i64>,
    only_failed: default!(Option<bool>, true),
    files: default!(Option<Json>, "NULL"),
) {
    let run = required("run", run);
    let files = files.map(|files| {
        submission::json("files", &files.0, &Budget::new(pg::interrupt))
            .and_then(submission::files)
            .or_raise()
    });
    let what = match (only_failed.unwrap_or(true), files) {
        (true, None) => Rerun::Failed,
        (true, Some(_)) => {
            raise(Error::invalid("only a full re-run takes new files; set only_failed to false"))
        }
        (false, files) => Rerun::All(files),
    };
    if matches!(what, Rerun::All(Some(_))) {
        expect_groups(run);
    }
    with_engine(|engine| engine.rerun(run, what));
}

#[pg_extern(security_definer)]
fn rerun_job(job: Option<i64>) {
    let (run, job) = locate(job);

    with_engine(|engine| engine.rerun(run, Rerun::Job(job)));
}

#[pg_extern(security_definer)]
fn set_priority(run: Option<i64>, priority: Option<i32>) {
    let (run, priority) = (required("run", run), required("priority", priority));
    with_engine(|engine| engine.set_priority(run, priority));
    tickets::rerank(run, priority);
}
