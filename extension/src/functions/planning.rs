//! Functions that store nothing.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::submission::to_json;
use legwork_core::{github, steps};
use pgrx::prelude::*;

use super::arguments::{dialect_or_default, json_or_empty};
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
    let (dialect, context) = (dialect_or_default(dialect), json_or_empty(context));
    question(dialect, required("workflow", workflow), &context, &budget()).or_raise()
}

#[pg_extern(immutable, parallel_safe)]
fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

#[pg_extern(immutable, parallel_safe)]
fn evaluate(expression: Option<&str>, contexts: default!(Option<Json>, "'{}'")) -> Json {
    let (expression, contexts) = (required("expression", expression), json_or_empty(contexts));
    Json(github::evaluate(expression, &contexts, &budget()).or_raise())
}

#[pg_extern(immutable, parallel_safe)]
fn expand_matrix(
    strategy: Option<&str>,
    contexts: default!(Option<Json>, "'{}'"),
) -> TableIterator<'static, (name!(leg, i32), name!(matrix, Option<Json>))> {
    let (strategy, contexts) = (required("strategy", strategy), json_or_empty(contexts));
    let legs = github::expand_matrix(strategy, &contexts, &budget()).or_raise();
    TableIterator::new((1..).zip(legs.into_iter().map(|matrix| matrix.map(Json))))
}

/// A function that gives the columns of `plan`, and then more from each job's `Details`.
macro_rules! lists_jobs {
    (fn $name:ident = $list:path, |$details:ident| { $($column:ident: $type:ty = $value:expr),* }) => {
        #[pg_extern(immutable, parallel_safe)]
        #[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
        fn $name(
            workflow: Option<&str>,
            dialect: default!(Option<&str>, "'github'"),
            context: default!(Option<Json>, "'{}'"),
        ) -> TableIterator<'static, (
            name!(key, String), name!(name, String), name!(matrix, Option<Json>), name!(variables, Jsonb),
            name!(labels, Vec<String>), name!(needs, Vec<String>), name!(dependencies, Vec<String>),
            name!(deferred, bool), name!(error, Option<String>), $(name!($column, $type),)*
        )> {
            TableIterator::new(read(workflow, dialect, context, $list).into_iter().map(|job| {
                let $details = job.details;
                (
                    job.key, job.name, job.matrix.map(|matrix| Json(to_json(&matrix))),
                    Jsonb(to_json(&job.variables)), job.labels, job.needs, job.dependencies,
                    job.deferred, job.error.map(|error| error.to_string()), $($value,)*
                )
            }))
        }
    };
}

lists_jobs! { fn plan = Dialect::list, |_details| {} }

lists_jobs! {
    fn plan_details = Dialect::list_in_full, |details| {
        stage: Option<String> = details.stage,
        stage_index: Option<i32> = details.stage_index,
        waits_for_stages: bool = details.waits_for_stages,
        condition: Option<String> = details.condition,
        max_parallel: Option<i32> = details.max_parallel.map(|cap| cap.try_into().unwrap_or(i32::MAX)),
        definition: Option<Json> = details.definition.map(Json)
    }
}

#[pg_extern(immutable, parallel_safe)]
fn needed_files(
    workflow: Option<&str>,
    dialect: default!(Option<&str>, "'github'"),
    context: default!(Option<Json>, "'{}'"),
) -> SetOfIterator<'static, String> {
    SetOfIterator::new(read(workflow, dialect, context, Dialect::needed_files))
}

// pgrx cannot name a column `ref`, which is a keyword of Rust.
#[pg_extern(
    sql = "CREATE FUNCTION legwork.missing_files(workflow text, dialect text DEFAULT 'github', context json DEFAULT '{}')
RETURNS TABLE (name text, kind text, project text, ref text, path text)
LANGUAGE c IMMUTABLE PARALLEL SAFE AS '@MODULE_PATHNAME@', '@FUNCTION_NAME@';"
)]
#[allow(clippy::type_complexity, reason = "it is the SQL signature")]
fn missing_files(
    workflow: Option<&str>,
    dialect: Option<&str>,
    context: Option<Json>,
) -> TableIterator<
    'static,
    (
        name!(name, String),
        name!(kind, &'static str),
        name!(project, Option<String>),
        name!(git_ref, Option<String>),
        name!(path, String),
    ),
> {
    let files = read(workflow, dialect, context, Dialect::missing_files).into_iter();
    TableIterator::new(files.map(|it| (it.name, it.kind.as_str(), it.project, it.git_ref, it.path)))
}

#[pg_extern(immutable, parallel_safe)]
fn triggered(
    workflow: Option<&str>,
    context: Option<Json>,
) -> TableIterator<'static, (name!(matches, bool), name!(reason, String))> {
    let (workflow, context) = (required("workflow", workflow), json_or_empty(context));
    let verdict = github::triggered(workflow, &context, &budget()).or_raise();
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
    let after = after.map_or(pg::transaction_start().0, i64::from).div_euclid(SECOND) + EPOCH;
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
