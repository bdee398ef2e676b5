//! Durations in words: `90 minutes`, `3h 30m`, `one hour`, `1:30:00`.

use super::value::Value;
use crate::error::Result;

const UNITS: [(f64, &[&str]); 7] = [
    (1.0, &["s", "sec", "secs", "second", "seconds"]),
    (60.0, &["m", "min", "mins", "minute", "minutes"]),
    (3600.0, &["h", "hr", "hrs", "hour", "hours"]),
    (86_400.0, &["d", "day", "days"]),
    (604_800.0, &["w", "wk", "wks", "week", "weeks"]),
    (2_592_000.0, &["mo", "mos", "month", "months"]),
    (31_557_600.0, &["y", "yr", "yrs", "year", "years"]),
];
const ONES: &str = "one two three four five six seven eight nine ten eleven twelve thirteen \
                    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// In whole seconds, from 1 to `limit`.
pub fn parse(value: &Value, what: &str, limit: u32) -> Result<u32> {
    let seconds = value
        .scalar()
        .and_then(|text| seconds(&text.to_lowercase()))
        .filter(|seconds| *seconds > 0.0);
    let seconds = seconds
        .ok_or_else(|| value.expected(what, "a duration, such as \"90 minutes\" or \"3h 30m\""))?;
    if seconds > f64::from(limit) {
        return Err(value.error(format!(
            "{what} should not exceed the limit of {} days; found {}",
            limit / 86_400,
            value.describe()
        )));
    }
    Ok(seconds.round().max(1.0) as u32)
}

/// The text is in lower case.
pub fn seconds(text: &str) -> Option<f64> {
    if text.contains(':') {
        let parts = text.split(':').map(|part| part.trim().parse::<u32>().ok());
        return parts
            .into_iter()
            .try_fold(0.0, |total, part| Some(total * 60.0 + f64::from(part?)));
    }
    if text.trim_start().starts_with('-') {
        return None;
    }
    let (mut total, mut amount) = (0.0, None);
    for word in words(text).filter(|word| !["and", "plus", "with"].contains(word)) {
        match UNITS.iter().find(|(_, names)| names.contains(&word)) {
            // A unit with no number before it counts once, so `hour` is `1 hour`.
            Some((unit, _)) => total += amount.take().or((total == 0.0).then_some(1.0))? * unit,
            None if word == "hundred" => amount = Some(amount.unwrap_or(1.0) * 100.0),
            None => amount = Some(amount.unwrap_or(0.0) + number(word)?),
        }
    }
    Some(total + amount.unwrap_or(0.0))
}

/// Cuts at spaces, commas and hyphens, and between a number and its unit.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split([' ', '\t', '\n', ',', '-']).flat_map(|word| {
        word.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic())
    });
    runs.filter_map(|run| str::from_utf8(run).ok())
}

fn number(word: &str) -> Option<f64> {
    let ones = ONES.split(' ').zip(1..).chain([("a", 1), ("an", 1)]);
    match ones.chain(TENS.split(' ').zip((20..).step_by(10))).find(|(name, _)| *name == word) {
        Some((_, number)) => Some(f64::from(number)),
        None => word.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}
