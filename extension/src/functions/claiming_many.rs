//! Functions that hand one job to each of many runners.

use legwork_core::budget;
use pgrx::prelude::*;

use super::arguments::{Texts, beside};
use super::claiming::{dialect_names, filters, lease_seconds};
use crate::claim::{self, Answer, Member, Room, Runner};
use crate::keys::Key;
use crate::pg::{self, Json};
use crate::refusal::{self, OrRaise, Refusal, required};

const MOST_RUNNERS: usize = 1000;
/// The service holds a shared answer whole, and sets this much aside for each member.
const SHARED_ROOM: Room = Room { in_all: 2 << 20, for_each: Some(128 << 10) };

fn member(runner: Runner, request: Option<String>) -> Result<Member, Refusal> {
    let request = request.map(|request| refusal::checked_name("request", request)).transpose()?;
    Ok(Member { runner, request })
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
#[allow(clippy::too_many_arguments, reason = "they are those of the SQL function")]
fn claim_many(
    runners: Option<Texts>,
    labels: default!(Option<Texts>, "'{}'"),
    projects: default!(Option<Texts>, "NULL"),
    requests: default!(Option<Texts>, "NULL"),
    lease: default!(Option<Interval>, "NULL"),
    dialects: default!(Option<Texts>, "NULL"),
    requires: default!(Option<Texts>, "NULL"),
    owners: default!(Option<Texts>, "NULL"),
) -> TableIterator<
    'static,
    (
        name!(runner, String),
        name!(job, i64),
        name!(token, String),
        name!(attempt, i32),
        name!(run, i64),
        name!(project, String),
        name!(key, String),
        name!(name, String),
        name!(batch, Option<i64>),
        name!(lease_until, Option<TimestampWithTimeZone>),
        name!(payload, Json),
        name!(waited, Interval),
    ),
> {
    pg::require_primary();
    let runners = required("runners", runners);
    budget::within("runners in one call", runners.len(), MOST_RUNNERS).or_raise();
    let mut request = beside("requests", requests, (runners.len(), "runner"));
    let filters = filters(labels, projects, dialects, requires, owners);
    let named = |(name, number): (_, usize)| {
        let runner =
            Runner { name: refusal::name("an item of runners", name), filters: filters.clone() };
        member(runner, request()).map_err(|it| it.about(&format!("item {number}"))).or_raise()
    };
    let members = Vec::from_iter(runners.into_iter().zip(1..).map(named));
    let answers = claim::many(&members, lease_seconds(lease), Room::OF_A_CLAIM);
    TableIterator::new(members.into_iter().zip(answers).filter_map(
        |(Member { runner, .. }, answer)| {
            let Answer::Job(claimed) = answer else { return None };
            let (job, token, attempt, run, project, key, name, batch, until, payload, waited) =
                claimed.into_row();
            Some((
                runner.name,
                job,
                token,
                attempt,
                run,
                project,
                key,
                name,
                batch,
                until,
                payload,
                waited,
            ))
        },
    ))
}

/// One row for each member. It has a job, a refusal, a request to claim alone with, or nothing.
#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn keyed_claim_many(
    secrets: Option<Texts>,
    requests: default!(Option<Texts>, "NULL"),
    lease: default!(Option<Interval>, "NULL"),
    dialects: default!(Option<Texts>, "NULL"),
) -> TableIterator<
    'static,
    (
        name!(sqlstate, Option<String>),
        name!(message, Option<String>),
        name!(request, Option<String>),
        name!(job, Option<i64>),
        name!(token, Option<String>),
        name!(attempt, Option<i32>),
        name!(run, Option<i64>),
        name!(project, Option<String>),
        name!(key, Option<String>),
        name!(name, Option<String>),
        name!(batch, Option<i64>),
        name!(lease_until, Option<TimestampWithTimeZone>),
        name!(payload, Option<Json>),
        name!(waited, Option<Interval>),
    ),
> {
    pg::require_primary();
    let secrets = required("secrets", secrets);
    budget::within("runners in one call", secrets.len(), MOST_RUNNERS).or_raise();
    let mut request = beside("requests", requests, (secrets.len(), "secret"));
    let (mut members, mut refusals) = (Vec::new(), Vec::new());
    for runner in Key::runners(&secrets, dialects.map(dialect_names).as_deref()) {
        let request = request();
        let checked = runner.and_then(|runner| member(runner, request));
        refusals.push(checked.map(|member| members.push(member)).err());
    }
    let mut answers = claim::many(&members, lease_seconds(lease), SHARED_ROOM).into_iter();
    let without_job = |refusal: Option<Refusal>, request| {
        let (sqlstate, message) = refusal.map(Refusal::into_columns).unzip();
        (
            sqlstate, message, request, None, None, None, None, None, None, None, None, None, None,
            None,
        )
    };
    TableIterator::new(refusals.into_iter().map(move |refusal| {
        match refusal.is_none().then(|| answers.next()).flatten() {
            None | Some(Answer::Nothing) => without_job(refusal, None),
            Some(Answer::Deferred) => without_job(Some(Refusal::deferred()), None),
            Some(Answer::Kept(request)) => without_job(None, Some(request)),
            Some(Answer::Job(claimed)) => {
                let (job, token, attempt, run, project, key, name, batch, until, payload, waited) =
                    claimed.into_row();
                (
                    None,
                    None,
                    None,
                    Some(job),
                    Some(token),
                    Some(attempt),
                    Some(run),
                    Some(project),
                    Some(key),
                    Some(name),
                    batch,
                    until,
                    Some(payload),
                    Some(waited),
                )
            }
        }
    }))
}
