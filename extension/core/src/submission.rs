//! The context that comes with a workflow: read, bounded, and split from its `files`.

use indexmap::IndexMap;
use serde_json::Value;

use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote, suggest};
use crate::stored;
pub use crate::stored::Files;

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
        let Value::Object(mut values) = json("the context", text, budget)? else {
            return Err(Error::invalid("the context must be a JSON object"));
        };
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
        let pack = values.get("pack").map(pack).transpose()?.unwrap_or_default();
        Ok(Self { values, files, pack })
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
            ))),
            None => Ok(()),
        }
    }
}

pub fn files(value: Value) -> Result<Files> {
    serde_json::from_value(value).map_err(|error| {
        Error::invalid(format!("files must map each name to the file's text: {error}"))
    })
}

fn pack(value: &Value) -> Result<IndexMap<String, u32>> {
    let entries = value
        .as_object()
        .ok_or_else(|| Error::invalid("the context's pack must map job keys to numbers"))?;
    let size = |(key, size): (&String, &Value)| match size
        .as_u64()
        .and_then(|size| u32::try_from(size).ok())
    {
        Some(size) if size >= 1 => Ok((key.clone(), size)),
        _ => Err(Error::invalid(format!(
            "the context's pack gives {} for {}; expected a whole number from 1",
            quote(&size.to_string()),
            quote(key)
        ))),
    };
    entries.iter().map(size).collect()
}

/// Reads JSON that a caller gave, within the budget. `what` names it in messages.
pub fn json(what: &str, text: &str, budget: &Budget) -> Result<Value> {
    budget::within(&format!("bytes in {what}"), text.len(), budget::CONTEXT_BYTES)?;
    let (values, depth) = measure(text);
    budget::within(&format!("levels of nesting in {what}"), depth, budget::DEPTH)?;
    budget.build(text.len() + values * 2 * size_of::<Value>())?;
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::invalid(format!("{what} is not valid JSON: {error}")))?;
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
