//! Functions that take the results of one attempt or of many.

use legwork_core::budget;
use legwork_core::error::{Error, Kind};
use pgrx::prelude::*;

use super::arguments::{Holder, beside, holders};
use super::ending::{Completion, MOST_ATTEMPTS, Outcome, record};
use crate::pg::{self, Jsonb};
use crate::refusal::{OrRaise, Refusal, required};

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
