//! Functions that keep attempts alive and end them.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use legwork_core::budget::{self, Budget};
use legwork_core::engine::state::{Attempt, Time};
use legwork_core::engine::{Ended, Report};
use legwork_core::error::{Error, Kind, quote};
use legwork_core::front_end::Ending;
use legwork_core::{gitlab, submission, wording};
use pgrx::prelude::*;

use crate::fleet::limits::{self, Accounts};
use crate::keys::Key;
use crate::pg::{self, Jsonb, columns, give, one_or_many, query};
use crate::refusal::{OrRaise, Refusal, raise, required};
use crate::store::{lock_runs_of, with_engine};
use crate::token::Token;

/// The most attempts that one call ends, which bounds how long it holds its locks.
pub const MOST_ATTEMPTS: usize = 1000;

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
pub struct Removed {
    attempt: Attempt,
    accounts: Accounts,
}

columns!(Removed { ..attempt: Attempt, ..accounts: Accounts });

/// Notes the accounts in `counted`, for `limits::count_out`.
pub fn attempts(removed: Vec<Removed>, counted: &mut Vec<Accounts>) -> Vec<Attempt> {
    counted.extend(removed.iter().map(|removed| removed.accounts));
    removed.into_iter().map(|removed| removed.attempt).collect()
}

struct Completion {
    token: String,
    /// The runner that must hold the token, if the call came with a key.
    runner: Option<String>,
    ending: Ending,
    /// The engine takes them, as a copy would be large.
    outputs: Cell<Option<String>>,
    exit_code: Option<i32>,
    reason: Option<&'static str>,
    message: Option<String>,
}

impl Completion {
    fn new(
        token: Option<String>,
        result: Option<String>,
        outputs: Option<String>,
        exit_code: Option<i32>,
        reason: Option<&str>,
        message: Option<&str>,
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
        let outputs = Cell::new(outputs.map(checked_outputs).transpose()?.flatten());
        let token = token.ok_or_else(|| Refusal::null("token"))?;
        let reason = reason.map(gitlab::failure_reason);
        let message = message.filter(|message| !message.trim().is_empty());
        let message = message.map(|message| budget::shortened(message, budget::MESSAGE_CHARS));
        Ok(Self { token, runner: None, ending, outputs, exit_code, reason, message })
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
            wording::describe(&other)
        ))),
    }
}

/// For each, whether its result is recorded, now or by an earlier call.
fn record(completions: &[&Completion]) -> Vec<bool> {
    let tokens: Vec<Option<Token>> =
        completions.iter().map(|completion| Token::parse(&completion.token)).collect();
    let mut counted = Vec::new();
    let ended_now: Vec<bool> = with_engine(|engine| {
        let mut asked: Vec<_> = tokens
            .iter()
            .zip(completions)
            .filter_map(|(token, completion)| Some((token.as_ref()?, completion.runner.as_deref())))
            .collect();
        let runs = lock_runs_of(&asked);
        let locked: HashSet<_> = runs.iter().map(|run| run.id).collect();
        engine.adopt(runs);
        asked.retain(|(token, _)| locked.contains(&token.run));
        let removed = one_or_many!("attempts/end").exchange(&asked, |(token, runner), wanted| {
            give!(wanted; run: token.run, job: token.job, token: token.text,
                      runner: *runner, expired_by: None::<Time>);
        });
        let removed = attempts(removed, &mut counted);
        let mut removed: HashMap<String, Attempt> =
            removed.into_iter().map(|attempt| (attempt.token.clone(), attempt)).collect();
        // A token that is named twice goes to the first completion that may use it.
        let end = |completion: &&Completion| {
            let holder = &removed.get(&completion.token)?.runner;
            completion.runner.as_ref().is_none_or(|runner| runner == holder).then_some(())?;
            let attempt = removed.remove(&completion.token)?;
            let Completion { ending, exit_code, reason, .. } = **completion;
            let (outputs, message) = (completion.outputs.take(), completion.message.clone());
            let report = Report { ending, outputs, exit_code, reason, message };
            Some(Ended { attempt, report: Some(report) })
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
        reported == Some(completion.ending)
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
    _arity: pg::Arity<6>,
    token: Option<String>,
    result: Option<String>,
    outputs: default!(Option<Jsonb>, "'{}'"),
    exit_code: default!(Option<i32>, "NULL"),
    reason: default!(Option<&str>, "NULL"),
    message: default!(Option<&str>, "NULL"),
) -> bool {
    let outputs = outputs.map(|outputs| outputs.0);
    record(&[&Completion::new(token, result, outputs, exit_code, reason, message).or_raise()])
        == [true]
}

/// The items of an array that stands beside `tokens`. A null array is all nulls.
fn beside<T, I: IntoIterator<Item = Option<T>, IntoIter: ExactSizeIterator>>(
    argument: &str,
    items: Option<I>,
    count: usize,
) -> impl FnMut() -> Option<T> + use<T, I> {
    let mut items = items.map(I::into_iter);
    if let Some(found) = items.as_ref().map(|items| items.len()).filter(|&found| found != count) {
        raise(Error::invalid(format!(
            "{argument} has {found} items; expected {count}, one for each token"
        )));
    }
    move || items.as_mut()?.next().flatten()
}

/// Adds these outputs to the `total` of a call, unless they would take it past its limit.
fn count_outputs(total: &mut usize, outputs: Option<&str>) -> Result<(), Error> {
    // Outputs that are too large for one job are refused as such.
    let sum = *total
        + outputs.map(str::len).filter(|&bytes| bytes <= budget::JOB_OUTPUT_BYTES).unwrap_or(0);
    budget::within("bytes of outputs in one call", sum, budget::CALL_OUTPUT_BYTES)?;
    *total = sum;
    Ok(())
}

#[pg_extern(security_definer)]
fn complete_many<'a>(
    _arity: pg::Arity<6>,
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: default!(Option<Array<'a, Jsonb>>, "NULL"),
    exit_codes: default!(Option<Vec<Option<i32>>>, "NULL"),
    reasons: default!(Option<Array<'a, &'a str>>, "NULL"),
    messages: default!(Option<Array<'a, &'a str>>, "NULL"),
) -> Vec<bool> {
    let tokens = required("tokens", tokens);
    let count = tokens.len();
    budget::within("completions in one call", count, MOST_ATTEMPTS).or_raise();
    let (mut result, mut outputs, mut exit_code) = (
        beside("results", results, count),
        beside("outputs", outputs.as_ref().map(Array::iter), count),
        beside("exit_codes", exit_codes, count),
    );
    let mut reason = beside("reasons", reasons.as_ref().map(Array::iter), count);
    let mut message = beside("messages", messages.as_ref().map(Array::iter), count);
    let mut total = 0;
    let completion = |(token, number): (_, usize)| {
        let outputs = outputs().map(|outputs| outputs.0);
        count_outputs(&mut total, outputs.as_deref()).or_raise();
        Completion::new(token, result(), outputs, exit_code(), reason(), message())
            .map_err(|refusal| refusal.about(&format!("item {number}")))
            .or_raise()
    };
    let completions: Vec<Completion> = tokens.into_iter().zip(1..).map(completion).collect();
    record(&completions.iter().collect::<Vec<_>>())
}

/// The service gathers many runners' completions into one call, so a bad one only gets its own answer.
#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
#[allow(clippy::too_many_arguments, reason = "they are those of the SQL function")]
fn keyed_complete<'a>(
    _arity: pg::Arity<7>,
    secrets: Option<Vec<Option<String>>>,
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: Option<Array<'a, &'a str>>,
    exit_codes: Option<Vec<Option<i32>>>,
    reasons: default!(Option<Array<'a, &'a str>>, "NULL"),
    messages: default!(Option<Array<'a, &'a str>>, "NULL"),
) -> TableIterator<'static, (name!(sqlstate, Option<String>), name!(message, Option<String>))> {
    pg::require_primary();
    let tokens = required("tokens", tokens);
    let count = tokens.len();
    budget::within("completions in one call", count, MOST_ATTEMPTS).or_raise();
    let (mut secret, mut result) =
        (beside("secrets", secrets, count), beside("results", results, count));
    let (mut outputs, mut exit_code) = (
        beside("outputs", outputs.as_ref().map(Array::iter), count),
        beside("exit_codes", exit_codes, count),
    );
    let mut reason = beside("reasons", reasons.as_ref().map(Array::iter), count);
    let mut message = beside("messages", messages.as_ref().map(Array::iter), count);
    let (mut keys, mut total) = (HashMap::new(), 0);
    let check = |token| {
        let (result, outputs, exit_code) = (result(), outputs(), exit_code());
        let (reason, message) = (reason(), message());
        let key = keys
            .entry(secret())
            .or_insert_with_key(|secret| Key::runner(secret.as_deref()))
            .clone()?;
        // The item is not at fault, and may be sent again.
        count_outputs(&mut total, outputs).map_err(|error| {
            Refusal::new(PgSqlErrorCode::ERRCODE_INSUFFICIENT_RESOURCES, error.to_string())
        })?;
        let outputs = outputs.map(str::to_owned);
        let completion = Completion::new(token, result, outputs, exit_code, reason, message)?;
        Ok(Completion { runner: Some(key.name), ..completion })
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
