//! The context that comes with a workflow: read, bounded, and split from its `files`.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde_json::Value;

use crate::budget::{self, Budget};
use crate::durations::Given;
use crate::error::{Error, Result, quote, suggest};
use crate::stored;
pub use crate::stored::Files;
use crate::wording::{self, describe};

#[derive(Debug, Default)]
pub struct Context {
    /// Every key but `files`. This is what a run stores and its payloads carry.
    pub values: stored::Context,
    pub files: Files,
    /// How many legs of a key one runner may take in a row.
    pub pack: IndexMap<String, u32>,
}

impl Context {
    /// `keys` are those that the dialect reads, besides `files` and `pack`.
    pub fn parse(text: &str, keys: &[&str], budget: &Budget) -> Result<Self> {
        let mut values = object("the context", text, budget)?;
        let known = || keys.iter().copied().chain(["files", "pack"]);
        if let Some(key) = values.keys().find(|key| !known().any(|known| known == *key)) {
            return Err(Error::invalid(format!(
                "the context has the unknown key {}; {}",
                quote(key),
                suggest(key, known())
            )));
        }
        values.retain(|_, value| !value.is_null());
        let files = values.shift_remove("files").map(files).transpose()?.unwrap_or_default();
        let pack = numbers_by_job(&values, "pack", 1..=u32::MAX)?;
        Given::of(&values)?;
        Ok(Self { values, files, pack })
    }

    /// The text that `parse` would read back, if it is within the limit.
    pub fn to_text(&self) -> Result<String> {
        #[derive(serde::Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            values: &'a stored::Context,
            #[serde(skip_serializing_if = "Files::is_empty")]
            files: &'a Files,
        }
        let text = to_json(&Whole { values: &self.values, files: &self.files });
        budget::within("bytes in the context", text.len(), budget::CONTEXT_BYTES)?;
        Ok(text)
    }

    /// The job keys that `pack` and `retry` name, each after the name of its setting.
    pub fn job_keys(&self) -> impl Iterator<Item = (&'static str, &str)> {
        ["pack", "retry"].into_iter().flat_map(|setting| {
            let entries = self.values.get(setting).and_then(Value::as_object).into_iter().flatten();
            entries.map(move |(key, _)| (setting, key.as_str()))
        })
    }

    /// Refuses a setting for a job that has none of these keys.
    pub fn check_job_keys<'a>(&self, keys: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        if self.job_keys().next().is_none() {
            return Ok(());
        }
        let known: std::collections::HashSet<&str> = keys.clone().collect();
        match self.job_keys().find(|(_, key)| !known.contains(key)) {
            Some((setting, key)) => Err(Error::invalid(format!(
                "the context's {setting} names the unknown job {}; {}",
                quote(key),
                suggest(key, keys)
            ))
            .of_caller()),
            None => Ok(()),
        }
    }
}

pub fn files(value: Value) -> Result<Files> {
    let Value::Object(entries) = value else {
        return Err(Error::invalid(format!(
            "files must be a JSON object with each file's text under its name; found {}",
            describe(&value)
        )));
    };
    let file = |(name, text): (String, Value)| match text {
        Value::String(text) => Ok((name, text)),
        other => Err(Error::invalid(format!(
            "files gives {} for {}; expected the file's text",
            describe(&other),
            quote(&name)
        ))),
    };
    entries.into_iter().map(file).collect()
}

/// The context's value for a key, which `read` must be able to take.
pub fn setting<'a, T>(
    context: &'a stored::Context,
    key: &str,
    expected: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>> {
    let read = |value| read(value).ok_or_else(|| wrong_setting(key, expected, &describe(value)));
    context.get(key).map(read).transpose()
}

/// A setting that is a list of texts.
pub fn texts<'a>(
    context: &'a stored::Context,
    key: &str,
    expected: &str,
) -> Result<Option<Vec<&'a str>>> {
    let text = |(item, number): (&'a Value, usize)| {
        let found = || format!("{} as item {number}", describe(item));
        item.as_str().ok_or_else(|| wrong_setting(key, expected, &found()))
    };
    let items = setting(context, key, expected, Value::as_array)?;
    items.map(|items| items.iter().zip(1..).map(text).collect()).transpose()
}

/// A setting that is an object, each of whose values `read` must be able to take.
pub fn entries<'a, K: From<&'a str>, T, C: FromIterator<(K, T)>>(
    context: &'a stored::Context,
    key: &str,
    expected: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<C> {
    let entry = |(name, value): (&'a String, &'a Value)| {
        let read = read(value).ok_or_else(|| wrong_entry(key, name, value, expected))?;
        Ok((name.as_str().into(), read))
    };
    let given = setting(context, key, "a JSON object", Value::as_object)?;
    given.into_iter().flatten().map(entry).collect()
}

/// A setting that gives a number for each of some job keys.
pub fn numbers_by_job(
    context: &stored::Context,
    key: &str,
    allowed: RangeInclusive<u32>,
) -> Result<IndexMap<String, u32>> {
    let number = |(job, value): (&String, &Value)| match value
        .as_u64()
        .and_then(|number| u32::try_from(number).ok())
    {
        Some(number) if allowed.contains(&number) => Ok((job.clone(), number)),
        _ => {
            let (least, most) = (allowed.start(), allowed.end());
            let expected = format!("a whole number from {least} to {most}");
            Err(wrong_entry(key, job, value, &expected))
        }
    };
    let expected = "a JSON object that maps job keys to numbers";
    setting(context, key, expected, Value::as_object)?.into_iter().flatten().map(number).collect()
}

fn wrong_setting(key: &str, expected: &str, found: &str) -> Error {
    Error::invalid(format!("the context's {} must be {expected}; found {found}", quote(key)))
        .of_caller()
}

/// Refuses what a setting has under one name.
pub fn wrong_entry(key: &str, name: &str, found: &Value, expected: &str) -> Error {
    let (found, name) = (describe(found), quote(name));
    Error::invalid(format!("the context's {key} gives {found} for {name}; expected {expected}"))
        .of_caller()
}

/// Like `json`, for what has to be an object.
pub fn object(what: &str, text: &str, budget: &Budget) -> Result<stored::Context> {
    match json(what, text, budget)? {
        Value::Object(entries) => Ok(entries),
        other => {
            Err(Error::invalid(format!("{what} must be a JSON object; found {}", describe(&other))))
        }
    }
}

/// Reads JSON that a caller gave, within the budget. `what` names it in messages.
pub fn json(what: &str, text: &str, budget: &Budget) -> Result<Value> {
    budget::within(&format!("bytes in {what}"), text.len(), budget::CONTEXT_BYTES)?;
    let (values, depth) = measure(text);
    budget::within(&format!("levels of nesting in {what}"), depth, budget::DEPTH)?;
    budget.build(text.len() + values * 2 * size_of::<Value>())?;
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Error::invalid(format!("{what} is not valid JSON: {}", wording::syntax(&error)))
    })?;
    if text.contains("\\u0000") && holds_nul(&value) {
        return Err(Error::invalid(format!(
            "{what} holds the character \\u0000, which Postgres cannot store"
        )));
    }
    Ok(value)
}

/// About how many values a JSON text holds and how deep they nest, known before any is built.
fn measure(text: &str) -> (usize, usize) {
    let (mut values, mut depth, mut deepest, mut in_string) = (1, 0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            b',' => values += 1,
            b'[' | b'{' => {
                // A collection starts with room for several entries.
                values += 3;
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (values, deepest)
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(entries) => {
            entries.iter().any(|(key, value)| key.contains('\0') || holds_nul(value))
        }
        _ => false,
    }
}

/// JSON text of a value whose maps all have text keys, which cannot fail.
pub fn to_json(value: &impl serde::Serialize) -> String {
    let mut text = Text(Vec::with_capacity(128));
    let written = serde_json::to_writer(&mut text, value).ok();
    written.and_then(|()| String::from_utf8(text.0).ok()).unwrap_or_default()
}

/// Once it is long it grows by an eighth, where a `Vec` would double.
struct Text(Vec<u8>);

impl std::io::Write for Text {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let length = self.0.len() + bytes.len();
        if length > self.0.capacity() && length > 1 << 20 {
            self.0.reserve_exact(bytes.len() + length / 8);
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
