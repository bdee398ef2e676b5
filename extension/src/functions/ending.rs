//! Ends attempts: checks what runners report, deletes the attempts and hands them to the engine.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};

use legwork_core::budget::{self, Budget};
use legwork_core::engine::state::{Attempt, Time};
use legwork_core::engine::{Ended, Report};
use legwork_core::error::{Error, quote};
use legwork_core::front_end::Ending;
use legwork_core::steps::results;
use legwork_core::{gitlab, submission, wording};

use crate::fleet::limits::{self, Accounts};
use crate::pg::{self, columns, give, one_or_many, query};
use crate::refusal::Refusal;
use crate::store::{Held, give_held, lock_runs_of, try_lock_runs_of, with_engine, workspaces};
use crate::token::Token;

/// The most attempts that one call ends, which bounds how long it holds its locks.
pub const MOST_ATTEMPTS: usize = 1000;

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

pub struct Completion {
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
    pub fn new(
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
pub enum Outcome {
    /// Now, or by an earlier call.
    Recorded,
    Stale,
    /// Another transaction holds its run, and the call was not to wait.
    Deferred,
}

pub fn record(completions: &[&Completion], waits: bool) -> Vec<Outcome> {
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
