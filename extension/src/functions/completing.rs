//! Functions that end attempts.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};

use legwork_core::budget::{self, Budget};
use legwork_core::engine::state::{Attempt, Time};
use legwork_core::engine::{Ended, Report};
use legwork_core::error::{Error, Kind, quote};
use legwork_core::front_end::Ending;
use legwork_core::steps::results;
use legwork_core::{gitlab, submission, wording};
use pgrx::prelude::*;

use super::arguments::beside;
use crate::fleet::limits::{self, Accounts};
use crate::keys::Key;
use crate::pg::{self, Jsonb, columns, give, one_or_many, query};
use crate::refusal::{OrRaise, Refusal, required};
use crate::store::{Held, give_held, lock_runs_of, try_lock_runs_of, with_engine, workspaces};
use crate::token::Token;

/// The most attempts that one call ends, which bounds how long it holds its locks.
pub const MOST_ATTEMPTS: usize = 1000;

/// The runner that must hold a member's token, if the member came with a key.
pub type Holder = Result<Option<String>, Refusal>;

pub fn holders(secrets: Option<Vec<Option<String>>>, tokens: usize) -> Vec<Holder> {
    let secrets = std::iter::repeat_with(beside("secrets", secrets, (tokens, "token")));
    let runners = Key::runners(&Vec::from_iter(secrets.take(tokens)), None);
    runners.into_iter().map(|runner| Ok(Some(runner?.name))).collect()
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
        runner: Option<String>,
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
        let token = token.ok_or_else(|| Refusal::null("token"))?;
        let check = |text| checked_outputs(text, &token, runner.as_deref());
        let outputs = Cell::new(outputs.map(check).transpose()?.flatten());
        let reason = reason.map(gitlab::failure_reason);
        let message = message.filter(|message| !message.trim().is_empty());
        let message = message.map(|message| budget::shortened(message, budget::MESSAGE_CHARS));
        Ok(Self { token, runner, ending, outputs, exit_code, reason, message })
    }
}

/// `None` if there are none.
fn checked_outputs(
    text: String,
    token: &str,
    runner: Option<&str>,
) -> Result<Option<String>, Error> {
    budget::within("bytes of outputs", text.len(), budget::JOB_OUTPUT_BYTES)?;
    match submission::json("outputs", &text, &Budget::new(pg::interrupt))? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::Object(outputs) => {
            if outputs.contains_key(results::OUTPUT) {
                workspaces::check_report(token, runner, &text)?;
            }
            Ok((!outputs.is_empty()).then(|| submission::to_json(&outputs)))
        }
        other => Err(Error::invalid(format!(
            "outputs is {}; expected a JSON object",
            wording::describe(&other)
        ))),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Now, or by an earlier call.
    Recorded,
    Stale,
    /// Another transaction holds its run, and the call was not to wait.
    Deferred,
}

fn record(completions: &[&Completion], waits: bool) -> Vec<Outcome> {
    let tokens: Vec<Option<Token>> =
        completions.iter().map(|completion| Token::parse(&completion.token)).collect();
    let (mut counted, mut busy) = (Vec::new(), BTreeSet::new());
    let ended_now: Vec<bool> = with_engine(|engine| {
        let mut asked: Vec<_> = tokens
            .iter()
            .zip(completions)
            .filter_map(|(token, completion)| Some((token.as_ref()?, completion.runner.as_deref())))
            .collect();
        let runs;
        (runs, busy) =
            if waits { (lock_runs_of(&asked), BTreeSet::new()) } else { try_lock_runs_of(&asked) };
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

    let members = || completions.iter().zip(&tokens).zip(&ended_now);
    let others =
        members().filter_map(|((_, token), now)| Some((token.as_ref().filter(|_| !now)?, None)));
    let earlier = earlier_reports(&Vec::from_iter(others));
    let outcome = |((completion, token), &now): ((&&Completion, &Option<Token>), _)| {
        let is_the_same = |report: &Reported| {
            report.reported == completion.ending
                && (completion.runner.is_none() || completion.runner == report.runner)
        };
        if now || earlier.get(&completion.token).is_some_and(is_the_same) {
            Outcome::Recorded
        } else if token.as_ref().is_some_and(|token| busy.contains(&token.run)) {
            Outcome::Deferred
        } else {
            Outcome::Stale
        }
    };
    members().map(outcome).collect()
}

struct Reported {
    token: String,
    runner: Option<String>,
    reported: Ending,
}

columns!(Reported { token, runner, reported });

fn earlier_reports(tokens: &[Held]) -> HashMap<String, Reported> {
    let found: Vec<Reported> = query!("attempts/reported_many").exchange_many(tokens, give_held);
    found.into_iter().map(|report| (report.token.clone(), report)).collect()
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
    let completion =
        Completion::new(token, None, result, outputs, exit_code, reason, message).or_raise();
    record(&[&completion], true) == [Outcome::Recorded]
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
    budget::within("completions in one call", tokens.len(), MOST_ATTEMPTS).or_raise();
    let count = (tokens.len(), "token");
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
        Completion::new(token, None, result(), outputs, exit_code(), reason(), message())
            .map_err(|refusal| refusal.about(&format!("item {number}")))
            .or_raise()
    };
    let completions: Vec<Completion> = tokens.into_iter().zip(1..).map(completion).collect();
    let outcomes = record(&Vec::from_iter(&completions), true);
    outcomes.into_iter().map(|outcome| outcome == Outcome::Recorded).collect()
}

/// The arrays of a call that answers for each completion, so that a bad one fails no other.
struct Members<'a> {
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: Option<Array<'a, &'a str>>,
    exit_codes: Option<Vec<Option<i32>>>,
    reasons: Option<Array<'a, &'a str>>,
    messages: Option<Array<'a, &'a str>>,
}

impl Members<'_> {
    /// Gives each one's `sqlstate` and `message`.
    fn record(
        self,
        holders: impl FnOnce(usize) -> Vec<Holder>,
        wait: Option<bool>,
    ) -> Vec<(Option<String>, Option<String>)> {
        pg::require_primary();
        let tokens = required("tokens", self.tokens);
        budget::within("completions in one call", tokens.len(), MOST_ATTEMPTS).or_raise();
        let (holders, count) = (holders(tokens.len()), (tokens.len(), "token"));
        let mut result = beside("results", self.results, count);
        let mut outputs = beside("outputs", self.outputs.as_ref().map(Array::iter), count);
        let mut exit_code = beside("exit_codes", self.exit_codes, count);
        let mut reason = beside("reasons", self.reasons.as_ref().map(Array::iter), count);
        let mut message = beside("messages", self.messages.as_ref().map(Array::iter), count);
        let mut total = 0;
        let check = |(token, holder): (_, Holder)| {
            let (result, outputs, exit_code) = (result(), outputs(), exit_code());
            let (reason, message, runner) = (reason(), message(), holder?);
            // The item is not at fault, and may be sent again.
            count_outputs(&mut total, outputs).map_err(|error| {
                Refusal::new(PgSqlErrorCode::ERRCODE_INSUFFICIENT_RESOURCES, error.to_string())
            })?;
            let outputs = outputs.map(str::to_owned);
            Completion::new(token, runner, result, outputs, exit_code, reason, message)
        };
        let checked: Vec<Result<Completion, Refusal>> =
            tokens.into_iter().zip(holders).map(check).collect();
        let outcomes = record(&Vec::from_iter(checked.iter().flatten()), wait.unwrap_or(true));
        let mut refusals = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Recorded => None,
            Outcome::Deferred => Some(Refusal::deferred()),
            Outcome::Stale => Some(
                Error::new(Kind::Conflict, "the token is unknown or no longer holds its job")
                    .into(),
            ),
        });
        let answer = |checked: Result<Completion, Refusal>| {
            checked.err().or_else(|| refusals.next()?).map(Refusal::into_columns).unzip()
        };
        checked.into_iter().map(answer).collect()
    }
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
#[allow(clippy::too_many_arguments, reason = "they are those of the SQL function")]
fn keyed_complete<'a>(
    _arity: pg::Arity<8>,
    secrets: Option<Vec<Option<String>>>,
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: Option<Array<'a, &'a str>>,
    exit_codes: Option<Vec<Option<i32>>>,
    reasons: default!(Option<Array<'a, &'a str>>, "NULL"),
    messages: default!(Option<Array<'a, &'a str>>, "NULL"),
    wait: default!(Option<bool>, "NULL"),
) -> TableIterator<'static, (name!(sqlstate, Option<String>), name!(message, Option<String>))> {
    let members = Members { tokens, results, outputs, exit_codes, reasons, messages };
    TableIterator::new(members.record(|count| holders(secrets, count), wait))
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn gateway_complete<'a>(
    tokens: Option<Vec<Option<String>>>,
    results: Option<Vec<Option<String>>>,
    outputs: Option<Array<'a, &'a str>>,
    exit_codes: Option<Vec<Option<i32>>>,
    reasons: Option<Array<'a, &'a str>>,
    messages: Option<Array<'a, &'a str>>,
    wait: Option<bool>,
) -> TableIterator<'static, (name!(sqlstate, Option<String>), name!(message, Option<String>))> {
    let members = Members { tokens, results, outputs, exit_codes, reasons, messages };
    TableIterator::new(members.record(|count| vec![Ok(None); count], wait))
}
