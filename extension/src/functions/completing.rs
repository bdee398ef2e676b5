//! Functions that keep attempts alive and end them.

use std::collections::HashMap;

use legwork_core::budget::{self, Budget};
use legwork_core::engine::state::{Attempt, JobId, RunId, Time};
use legwork_core::engine::{Ended, Report};
use legwork_core::error::{Error, Kind, quote};
use legwork_core::front_end::Ending;
use legwork_core::submission;
use pgrx::prelude::*;

use crate::claim::patiently;
use crate::clock;
use crate::fleet::Tally;
use crate::fleet::limits::{self, Accounts};
use crate::keys::Key;
use crate::pg::{self, Jsonb, columns, give, one_or_many, query};
use crate::refusal::{OrRaise, Refusal, raise, required};
use crate::store::with_engine;
use crate::token::Token;

/// The most attempts that one call ends, which bounds how long it holds its locks.
const MOST_ATTEMPTS: usize = 1000;

fn beat(token: &str, runner: Option<&str>) -> &'static str {
    match Token::parse(token).and_then(|token| {
        query!("attempts/heartbeat").value(&[&token.run, &token.job, &token.text, &runner])
    }) {
        Some(false) => "continue",
        Some(true) => "cancel",
        None => "lost",
    }
}

#[pg_extern(security_definer)]
fn heartbeat(token: Option<&str>) -> &'static str {
    beat(required("token", token), None)
}

#[pg_extern(security_definer)]
fn keyed_heartbeat(secret: Option<&str>, token: Option<&str>) -> &'static str {
    pg::require_primary();
    let runner = Key::runner(secret).or_raise();
    beat(required("token", token), Some(&runner.name))
}

/// A row that was just deleted from `_attempts`.
struct Removed {
    attempt: Attempt,
    accounts: Accounts,
}

columns!(Removed { ..attempt: Attempt, ..accounts: Accounts });

/// Notes the accounts in `counted`, for `limits::count_out`.
fn attempts(removed: Vec<Removed>, counted: &mut Vec<Accounts>) -> Vec<Attempt> {
    counted.extend(removed.iter().map(|removed| removed.accounts));
    removed.into_iter().map(|removed| removed.attempt).collect()
}

struct Completion {
    token: String,
    /// The runner that must hold the token, if the call came with a key.
    runner: Option<String>,
    report: Report,
}

impl Completion {
    fn new(
        token: Option<String>,
        result: Option<String>,
        outputs: Option<String>,
        exit_code: Option<i32>,
    ) -> Result<Self, Refusal> {
        let ending = match result.ok_or_else(|| Refusal::null("result"))?.as_str() {
            "success" => Ending::Success,
            "failure" => Ending::Failure,
            "cancelled" => Ending::Cancelled,
            other => {
                return Err(Error::invalid(format!(
                    "result is {}; expected success, failure or cancelled",
                    quote(other)
                ))
                .into());
            }
        };
        let report = Report {
            ending,
            outputs: outputs.map(checked_outputs).transpose()?.flatten(),
            exit_code,
        };
        Ok(Self { token: token.ok_or_else(|| Refusal::null("token"))?, runner: None, report })
    }
}

/// `None` if there are none.
fn checked_outputs(text: String) -> Result<Option<String>, Error> {
    budget::within("bytes of outputs", text.len(), budget::JOB_OUTPUT_BYTES)?;
    match submission::json("outputs", &text, &Budget::new(pg::interrupt))? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::Object(outputs) => {
            Ok((!outputs.is_empty()).then(|| submission::to_json(&outputs)))
        }
        other => Err(Error::invalid(format!(
            "outputs is {}; expected a JSON object",
            quote(&other.to_string())
        ))),
    }
}

/// For each, whether its result is recorded, now or by an earlier call.
fn record(completions: &[&Completion]) -> Vec<bool> {
    budget::within("completions in one call", completions.len(), MOST_ATTEMPTS).or_raise();
    let tokens: Vec<Option<Token>> =
        completions.iter().map(|completion| Token::parse(&completion.token)).collect();
    let mut counted = Vec::new();
    let ended_now: Vec<bool> = with_engine(|engine| {
        engine.lock(&tokens.iter().flatten().map(|token| token.run).collect::<Vec<_>>());
        let asked: Vec<_> = tokens
            .iter()
            .zip(completions)
            .filter_map(|(token, completion)| Some((token.as_ref()?, completion)))
            .collect();
        let removed =
            one_or_many!("attempts/end").exchange(&asked, |(token, completion), wanted| {
                give!(wanted; run: token.run, job: token.job, token: token.text,
                      runner: completion.runner, expired_by: None::<Time>);
            });
        let removed = attempts(removed, &mut counted);
        let mut removed: HashMap<String, Attempt> =
            removed.into_iter().map(|attempt| (attempt.token.clone(), attempt)).collect();
        // A token that is named twice goes to the first completion that may use it.
        let end = |completion: &&Completion| {
            let holder = &removed.get(&completion.token)?.runner;
            completion.runner.as_ref().is_none_or(|runner| runner == holder).then_some(())?;
            let attempt = removed.remove(&completion.token)?;
            Some(Ended { attempt, report: Some(completion.report.clone()) })
        };
        let ended: Vec<Option<Ended>> = completions.iter().map(end).collect();
        let ended_now = ended.iter().map(Option::is_some).collect();
        engine.end_attempts(ended.into_iter().flatten().collect()).map(|()| ended_now)
    });
    limits::count_out(counted);
    let ended_before = |token: &Token, completion: &Completion| {
        let reported = query!("attempts/reported").value(&[
            &token.run,
            &token.job,
            &token.text,
            &completion.runner,
        ]);
        reported == Some(completion.report.ending)
    };
    let answers = ended_now.into_iter().zip(&tokens).zip(completions);
    answers
        .map(|((now, token), completion)| {
            now || token.as_ref().is_some_and(|token| ended_before(token, completion))
        })
        .collect()
}

#[pg_extern(security_definer)]
fn complete(
    token: Option<String>,
    result: Option<String>,
    outputs: default!(Option<Jsonb>, "'{}'"),
    exit_code: default!(Option<i32>, "NULL"),
) -> bool {
    record(&[
        &Completion::new(token, result, outputs.map(|outputs| outputs.0), exit_code).or_raise()
    ]) == [true]
}

/// The items of an array that stands beside `tokens`. A null array is all nulls.
fn beside<T>(
    argument: &str,
    items: Option<Vec<Option<T>>>,
    count: usize,
) -> impl FnMut() -> Option<T> + use<T> {
    if let Some(found) = items.as_ref().map(Vec::len).filter(|&found| found != count) {
        raise(Error::invalid(format!(
            "{argument} has {found} items; expected {count}, one for each token"
        )));
    }
    let mut items = items.unwrap_or_default().into_iter();
    move || items.next().flatten()
}

#[pg_extern(security_definer)]
fn complete_many(
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: default!(Option<Vec<Option<Jsonb>>>, "NULL"),
    exit_codes: default!(Option<Vec<Option<i32>>>, "NULL"),
) -> Vec<bool> {
    let tokens = required("tokens", tokens);
    let count = tokens.len();
    let (mut result, mut outputs, mut exit_code) = (
        beside("results", results, count),
        beside("outputs", outputs, count),
        beside("exit_codes", exit_codes, count),
    );
    let completion = |token| {
        Completion::new(token, result(), outputs().map(|outputs| outputs.0), exit_code()).or_raise()
    };
    let completions: Vec<Completion> = tokens.into_iter().map(completion).collect();
    record(&completions.iter().collect::<Vec<_>>())
}

/// The service gathers many runners' completions into one call, so a bad one only gets its own answer.
#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn keyed_complete(
    secrets: Option<Vec<Option<String>>>,
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: Option<Vec<Option<String>>>,
    exit_codes: Option<Vec<Option<i32>>>,
) -> TableIterator<'static, (name!(sqlstate, Option<String>), name!(message, Option<String>))> {
    pg::require_primary();
    let tokens = required("tokens", tokens);
    let count = tokens.len();
    let (mut secret, mut result) =
        (beside("secrets", secrets, count), beside("results", results, count));
    let (mut outputs, mut exit_code) =
        (beside("outputs", outputs, count), beside("exit_codes", exit_codes, count));
    let mut keys = HashMap::new();
    let check = |token| {
        let completion = Completion::new(token, result(), outputs(), exit_code());
        let key = keys
            .entry(secret())
            .or_insert_with_key(|secret| Key::runner(secret.as_deref()))
            .clone()?;
        Ok(Completion { runner: Some(key.name), ..completion? })
    };
    let checked: Vec<Result<Completion, Refusal>> = tokens.into_iter().map(check).collect();
    let mut recorded = record(&checked.iter().flatten().collect::<Vec<_>>()).into_iter();
    let answer = move |checked: Result<Completion, Refusal>| {
        let stale =
            || Error::new(Kind::Conflict, "the token is unknown or no longer holds its job").into();
        let refusal = checked.err().or_else(|| (recorded.next() != Some(true)).then(stale));
        refusal.map(|refusal| (refusal.sqlstate(), refusal.message)).unzip()
    };
    TableIterator::new(checked.into_iter().map(answer))
}

/// An attempt that has run out or, with no job, a run to review.
struct Due {
    run: RunId,
    job: Option<JobId>,
    accounts: Accounts,
}

columns!(Due { run, job, ..accounts: Accounts });

#[pg_extern(security_definer)]
fn sweep() -> i32 {
    let Some(now) = clock::time_to_sweep_by() else { return 0 };
    let most = MOST_ATTEMPTS as i64;
    if !query!("sweeps/any_due").is_true(&[&now]) {
        return 0;
    }
    let due: Vec<(RunId, Option<JobId>)> = patiently(|| {
        // An attempt is left for later if counting it out of its limits would have to wait.
        let mut tally = Tally::default();
        let due = query!("sweeps/take_due").load::<Due>(&[&now, &most]).into_iter();
        let due = due.filter(|due| due.job.is_none() || tally.try_lock(due.accounts));
        let due = Vec::from_iter(due.map(|due| (due.run, due.job)));
        let busy = due.is_empty();
        (due, busy)
    });
    let (expired, reviews): (Vec<_>, Vec<_>) =
        due.iter().copied().partition(|(_, job)| job.is_some());
    let mut counted = Vec::new();
    let moved = with_engine(|engine| {
        engine.lock(&due.iter().map(|(run, _)| *run).collect::<Vec<_>>());
        let removed = one_or_many!("attempts/end").exchange(&expired, |&(run, job), wanted| {
            give!(wanted; run: run, job: job, token: None::<&str>, runner: None::<&str>, expired_by: now);
        });
        let removed = attempts(removed, &mut counted);
        let ended =
            Vec::from_iter(removed.into_iter().map(|attempt| Ended { attempt, report: None }));
        let lost = ended.iter().filter(|ended| ended.attempt.lease_ran_out()).count() as i32;
        if lost > 0 {
            query!("attempts/count_lost_leases").run(&[&lost]);
        }
        let mut moved = ended.len();
        engine.end_attempts(ended)?;
        for (run, _) in reviews {
            moved += engine.review(run)?;
        }
        Ok(moved as i32)
    });
    limits::count_out(counted);
    moved
}
