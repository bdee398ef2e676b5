//! Functions that store nothing.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::submission::to_json;
use legwork_core::{github, steps};
use pgrx::prelude::*;

use crate::pg::{self, Json, Jsonb};
use crate::refusal::{OrRaise, required};

fn budget() -> Budget {
    Budget::new(pg::interrupt)
}

fn read<T>(
    workflow: Option<&str>,
    dialect: Option<&str>,
    context: Option<Json>,
    question: fn(Dialect, &str, &str, &Budget) -> legwork_core::error::Result<T>,
) -> T {
    let dialect = required("dialect", dialect).parse().or_raise();
    question(dialect, required("workflow", workflow), &required("context", context).0, &budget())
        .or_raise()
}

#[pg_extern(immutable, parallel_safe)]
fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

#[pg_extern(immutable, parallel_safe)]
fn evaluate(expression: Option<&str>, contexts: default!(Option<Json>, "'{}'")) -> Json {
    let (expression, contexts) =
        (required("expression", expression), required("contexts", contexts));
    Json(github::evaluate(expression, &contexts.0, &budget()).or_raise())
}

#[pg_extern(immutable, parallel_safe)]
fn expand_matrix(
    strategy: Option<&str>,
    contexts: default!(Option<Json>, "'{}'"),
) -> TableIterator<'static, (name!(leg, i32), name!(matrix, Option<Json>))> {
    let (strategy, contexts) = (required("strategy", strategy), required("contexts", contexts));
    let legs = github::expand_matrix(strategy, &contexts.0, &budget()).or_raise();
    TableIterator::new((1..).zip(legs.into_iter().map(|matrix| matrix.map(Json))))
}

#[pg_extern(immutable, parallel_safe)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn plan(
    workflow: Option<&str>,
    dialect: default!(Option<&str>, "'github'"),
    context: default!(Option<Json>, "'{}'"),
) -> TableIterator<
    'static,
    (
        name!(key, String),
        name!(name, String),
        name!(matrix, Option<Json>),
        name!(variables, Jsonb),
        name!(labels, Vec<String>),
        name!(needs, Vec<String>),
        name!(dependencies, Vec<String>),
        name!(deferred, bool),
        name!(error, Option<String>),
    ),
> {
    let jobs = read(workflow, dialect, context, Dialect::list);
    TableIterator::new(jobs.into_iter().map(|job| {
        let (matrix, variables) =
            (job.matrix.map(|matrix| Json(to_json(&matrix))), Jsonb(to_json(&job.variables)));
        (
            job.key,
            job.name,
            matrix,
            variables,
            job.labels,
            job.needs,
            job.dependencies,
            job.deferred,
            job.error.map(|error| error.to_string()),
        )
    }))
}

#[pg_extern(immutable, parallel_safe)]
fn needed_files(
    workflow: Option<&str>,
    dialect: default!(Option<&str>, "'github'"),
    context: default!(Option<Json>, "'{}'"),
) -> SetOfIterator<'static, String> {
    SetOfIterator::new(read(workflow, dialect, context, Dialect::needed_files))
}

#[pg_extern(immutable, parallel_safe)]
fn triggered(
    workflow: Option<&str>,
    context: Option<Json>,
) -> TableIterator<'static, (name!(matches, bool), name!(reason, String))> {
    let (workflow, context) = (required("workflow", workflow), required("context", context));
    let verdict = github::triggered(workflow, &context.0, &budget()).or_raise();
    TableIterator::once((verdict.matches, verdict.reason))
}

// Not immutable, because the rules of time zones change.
#[pg_extern(stable, parallel_safe)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn schedules(
    workflow: Option<&str>,
    after: default!(Option<TimestampWithTimeZone>, "now()"),
) -> TableIterator<
    'static,
    (name!(cron, String), name!(timezone, String), name!(next_at, Option<TimestampWithTimeZone>)),
> {
    /// Postgres counts microseconds from the year 2000.
    const EPOCH: i64 = 946_684_800;
    const SECOND: i64 = 1_000_000;
    let after = i64::from(required("after", after)).div_euclid(SECOND) + EPOCH;
    let entries = github::schedules(required("workflow", workflow), after, &budget()).or_raise();
    TableIterator::new(entries.into_iter().map(|due| {
        let next_at = due.next_at.and_then(|time| ((time - EPOCH) * SECOND).try_into().ok());
        (due.cron, due.timezone, next_at)
    }))
}

#[pg_extern(immutable, parallel_safe)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn plan_batches(
    spec: Option<Jsonb>,
) -> TableIterator<
    'static,
    (
        name!(batch, i32),
        name!(step, i32),
        name!(kind, &'static str),
        name!(workspaces, Jsonb),
        name!(reason, String),
    ),
> {
    let pieces = steps::plan_batches(&required("spec", spec).0, &budget()).or_raise();
    TableIterator::new(pieces.into_iter().map(|piece| {
        (piece.batch as i32, piece.step as i32, piece.kind, Jsonb(piece.workspaces), piece.reason)
    }))
}
