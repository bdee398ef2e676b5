//! The keys that say when a job starts and what its failure means.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::value::{Data, Value};
use super::{duration, limits};
use crate::error::{Error, Result};
use crate::exit_code;
use crate::stored::gitlab::When;
use crate::stored::{Allow, Cause, Retry};

const WHENS: [(&str, When); 6] = [
    ("on_success", When::OnSuccess),
    ("on_failure", When::OnFailure),
    ("always", When::Always),
    ("manual", When::Manual),
    ("delayed", When::Delayed(0)),
    ("never", When::Never),
];

/// The `when` and `start_in` of a job or a rule, which may use any word that is not `barred`.
pub fn when(owner: &Value, barred: &[&str]) -> Result<Option<When>> {
    match (when_word(owner, barred)?, owner.get("start_in")) {
        (Some(When::Delayed(_)), Some(delay)) => {
            Ok(Some(When::Delayed(duration::parse(delay, "start_in", limits::START_IN)?)))
        }
        (Some(When::Delayed(_)), None) => Err(owner
            .get("when")
            .unwrap_or(owner)
            .error("start_in should be a duration, and should be specified for a delayed job")),
        (_, Some(delay)) => Err(delay.error("start_in must be blank without `when: delayed`")),
        (when, None) => Ok(when),
    }
}

/// The `when` alone.
pub fn when_word(owner: &Value, barred: &[&str]) -> Result<Option<When>> {
    let choices: Vec<_> = WHENS.into_iter().filter(|(word, _)| !barred.contains(word)).collect();
    owner.read("when", |when| when.choice("when", &choices))
}

pub fn allowed(flag: bool) -> Allow {
    if flag { Allow::FailureOrCancel } else { Allow::Nothing }
}

pub fn allow_failure(value: &Value, is_trigger: bool) -> Result<Allow> {
    match value.data {
        Data::Bool(flag) => Ok(allowed(flag)),
        _ if is_trigger => Err(value.expected(
            "allow_failure",
            "a boolean value on a trigger job, which has no exit_codes",
        )),
        Data::Map(_) => {
            value.check_keys("allow_failure", &["exit_codes"])?;
            Ok(value.read("exit_codes", exit_codes)?.map_or(Allow::Nothing, Allow::ExitCodes))
        }
        _ => Err(value.expected("allow_failure", "a hash or a boolean value")),
    }
}

fn exit_codes(value: &Value) -> Result<Vec<i32>> {
    let code = |code: &Value| match code.data {
        Data::Int(number) => exit_code::signed(number)
            .ok_or_else(|| code.expected("each of exit_codes", exit_code::EXPECTED)),
        _ => Err(code.expected("exit_codes", "an array of integers or an integer")),
    };
    value.one_or_many().iter().map(code).collect()
}

const ANY_CAUSE: &[Cause] = &[Cause::Reported, Cause::TimedOut, Cause::RunnerLost];

/// GitLab's reasons for a failure, each with what it matches when no runner gave a reason.
const REASONS: [(&str, &[Cause]); 23] = [
    ("always", ANY_CAUSE),
    ("script_failure", &[Cause::Reported]),
    ("job_execution_timeout", &[Cause::TimedOut]),
    ("server_timeout_running", &[Cause::TimedOut]),
    ("stuck_or_timeout_failure", &[Cause::TimedOut, Cause::RunnerLost]),
    ("runner_system_failure", &[Cause::RunnerLost]),
    ("no_updates_running", &[Cause::RunnerLost]),
    ("unknown_failure", &[]),
    ("api_failure", &[]),
    ("archived_failure", &[]),
    ("data_integrity_failure", &[]),
    ("missing_dependency_failure", &[]),
    ("no_updates_canceling", &[]),
    ("runner_configuration_error", &[]),
    ("runner_external_dependency_failure", &[]),
    ("runner_interrupted", &[]),
    ("runner_unsupported", &[]),
    ("scheduler_failure", &[]),
    ("server_timeout_canceling", &[]),
    ("stale_schedule", &[]),
    ("stuck_pending_no_matching_runners", &[]),
    ("stuck_pending_with_matching_runners", &[]),
    ("unmet_prerequisites", &[]),
];

/// Those that a runner may give.
pub fn failure_reasons() -> impl Iterator<Item = &'static str> {
    REASONS.iter().map(|(reason, _)| *reason).filter(|reason| *reason != "always")
}

/// A runner's reason, as `retry:when` judges it.
pub fn failure_reason(given: &str) -> &'static str {
    match failure_reasons().find(|reason| *reason == given) {
        None => "unknown_failure",
        Some("server_timeout_running") => "job_execution_timeout",
        Some(reason) => reason,
    }
}

pub fn retry(value: &Value) -> Result<Retry> {
    let max = match value.data {
        Data::Int(_) => Some(bounded(value, "retry", 0, limits::RETRIES)?),
        Data::Map(_) => {
            value.check_keys("retry", &["max", "when", "exit_codes"])?;
            value.read("max", |max| bounded(max, "retry:max", 0, limits::RETRIES))?
        }
        _ => {
            return Err(value.error(format!(
                "retry has to be either an integer or a hash; found {}",
                value.describe()
            )));
        }
    };
    let reasons = value.get("when").map(Value::one_or_many).unwrap_or_default();
    let listed = reasons
        .iter()
        .map(|reason| reason.choice("retry:when", &REASONS))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let exit_codes = value.read("exit_codes", exit_codes)?.unwrap_or_default();
    let always = reasons.is_empty() && exit_codes.is_empty();
    let causes =
        ANY_CAUSE.iter().copied().filter(|cause| always || listed.contains(cause)).collect();
    let words = BTreeSet::from_iter(reasons.iter().filter_map(|reason| Some(&**reason.as_text()?)));
    let reasons = (!always && !words.contains("always"))
        .then(|| words.into_iter().map(|word| failure_reason(word).to_owned()).collect());
    let retry = |max| Retry { max, causes, reasons, exit_codes };
    Ok(max.filter(|max| *max > 0).map(retry).unwrap_or_default())
}

/// An integer from `least` to `most`.
pub fn bounded<T: TryFrom<i64> + std::fmt::Display + PartialOrd>(
    value: &Value,
    what: &str,
    least: i64,
    most: T,
) -> Result<T> {
    let rule = match value.data {
        Data::Int(number) if number < least => format!("greater than or equal to {least}"),
        Data::Int(number) => match T::try_from(number) {
            Ok(number) if number <= most => return Ok(number),
            _ => format!("less than or equal to {most}"),
        },
        _ => "an integer".to_owned(),
    };
    Err(value.error(format!("{what} must be {rule}; found {}", value.describe())))
}

pub fn tags(value: &Value) -> Result<Vec<Rc<str>>> {
    let tags = value.texts("tags")?;
    check_tag_count(tags.len()).map_err(|error| value.origin.locate(error))?;
    Ok(tags)
}

pub fn check_tag_count(count: usize) -> Result<()> {
    if count > limits::TAGS {
        return Err(Error::invalid(format!(
            "tags must be less than the limit of {} tags; found {count}",
            limits::TAGS + 1
        )));
    }
    Ok(())
}

pub fn timeout(value: &Value) -> Result<u32> {
    duration::parse(value, "timeout", limits::TIMEOUT)
}
