//! Functions that steer a run from outside.

use legwork_core::budget::Budget;
use legwork_core::engine::Rerun;
use legwork_core::engine::state::{JobId, RunId};
use legwork_core::error::Error;
use legwork_core::submission;
use pgrx::prelude::*;

use crate::claim;
use crate::pg::{self, Json, query};
use crate::refusal::{OrRaise, not_found, raise, required};
use crate::store::{self, Project, with_engine};

fn locate(job: Option<JobId>) -> (RunId, JobId) {
    pg::require_primary();
    let job = required("job", job);
    (claim::locate(job).unwrap_or_else(|| raise(not_found("job", job))).guards.run, job)
}

/// `configure` updates only unfinished runs, so copy the project's cap before this run restarts.
/// New files may bring concurrency groups that it did not have.
fn revive(run: RunId, new_files: bool) {
    pg::require_primary();
    let found = query!("runs/project").first(&[&run], |row| (row.next::<String>(), row.next()));
    let (name, uses_groups) = found.unwrap_or_else(|| raise(not_found("run", run)));
    let project = Project::enter(&name);
    if uses_groups || new_files {
        store::lock_project(project.id);
    }
    if new_files {
        query!("runs/set_uses_groups").run(&[&run]);
    }
    query!("runs/set_capped").run(&[&run, &project.capped]);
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
fn play(job: Option<i64>) {
    let (run, job) = locate(job);
    revive(run, false);
    with_engine(|engine| engine.play(run, job));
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
    let what = match (required("only_failed", only_failed), files) {
        (true, None) => Rerun::Failed,
        (true, Some(_)) => {
            raise(Error::invalid("only a full re-run takes new files; set only_failed to false"))
        }
        (false, files) => Rerun::All(files),
    };
    revive(run, matches!(what, Rerun::All(Some(_))));
    with_engine(|engine| engine.rerun(run, what));
}

#[pg_extern(security_definer)]
fn rerun_job(job: Option<i64>) {
    let (run, job) = locate(job);
    revive(run, false);
    with_engine(|engine| engine.rerun(run, Rerun::Job(job)));
}
