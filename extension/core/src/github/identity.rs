//! A run's identity, read from the `github` context, and its numbers, which are written there.

use serde_json::{Map, Value as Json};

use super::expression::caseless;
use crate::identity::{Identity, RunNumbers};
use crate::stored;
use crate::submission::Context;

fn given<'a>(context: &'a stored::Context, name: &str) -> Option<&'a Json> {
    let mut entries = context.get("github")?.as_object()?.iter();
    entries.rfind(|(key, value)| caseless::equal(key, name) && !value.is_null()).map(|it| it.1)
}

pub fn read(name: Option<&str>, context: &Context) -> Identity {
    let keys = ["ref", "sha", "event_name", "actor"];
    Identity::new(name, context, keys, |key| given(&context.values, key)?.as_str())
}

pub fn lacks_numbers(context: &stored::Context) -> bool {
    ["run_id", "run_number"].iter().any(|key| given(context, key).is_none())
}

/// The entries that `github` lacks. They are text, as on GitHub.
pub fn missing_numbers(context: &stored::Context, numbers: RunNumbers) -> Map<String, Json> {
    let all = [("run_id", numbers.id), ("run_number", numbers.number), ("run_attempt", 1)];
    let missing = all.into_iter().filter(|(key, _)| given(context, key).is_none());
    missing.map(|(key, number)| (key.to_owned(), number.to_string().into())).collect()
}

pub fn add_numbers(context: &mut stored::Context, numbers: RunNumbers) {
    let missing = missing_numbers(context, numbers);
    if let Json::Object(github) = context.entry("github").or_insert_with(|| Map::new().into()) {
        github.extend(missing);
    }
}
