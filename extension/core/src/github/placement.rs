//! Turns the values of `runs-on`, `environment`, `concurrency` and the timeouts into the engine's terms.

use super::expression::Value;
use super::limits;
use crate::error::{Error, Result, quote};
use crate::stored::{Concurrency, Queue};

pub fn labels(runs_on: &Value) -> Result<Vec<String>> {
    let listed = if runs_on.entries().is_some() { runs_on.get("labels") } else { Some(runs_on) };
    let listed = listed
        .map(|listed| listed.items().unwrap_or(std::slice::from_ref(listed)))
        .unwrap_or_default();
    let label = |label: &Value| match label.text() {
        text if text.is_empty() => Err(Error::invalid(format!(
            "a label is {}; expected text that is not empty",
            label.describe()
        ))),
        text => Ok(text.into_owned()),
    };
    let labels: Vec<String> = listed
        .iter()
        .map(label)
        .chain(runs_on.get("group").map(group_label))
        .collect::<Result<_>>()?;
    if labels.is_empty() {
        return Err(Error::invalid("found no label and no group; expected at least one"));
    }
    Ok(labels)
}

fn group_label(group: &Value) -> Result<String> {
    let text = group.text();
    let name = match text.split_once('/') {
        Some(("org" | "organization" | "ent" | "enterprise", name)) => name,
        _ => &text,
    };
    if name.is_empty() || name.contains('/') {
        let expected = "a name, which may follow org/, organization/, ent/ or enterprise/";
        return Err(Error::invalid(format!("the group is {}; expected {expected}", quote(&text))));
    }
    Ok(format!("group:{name}"))
}

/// A scalar's text, or that of a mapping's main key.
fn main_text(value: &Value, key: &str) -> Result<String> {
    let main = if value.is_scalar() { Some(value) } else { value.get(key) };
    main.map(|main| main.text().into_owned())
        .ok_or_else(|| Error::invalid(format!("the key {} is missing", quote(key))))
}

pub fn environment(value: &Value) -> Result<Option<String>> {
    Ok(Some(main_text(value, "name")?).filter(|name| !name.is_empty()))
}

pub fn concurrency(value: &Value) -> Result<Concurrency> {
    let group = main_text(value, "group")?.to_lowercase();
    let length = group.chars().count();
    if !(1..=limits::GROUP_CHARS).contains(&length) {
        let found =
            if length == 0 { "is empty".to_owned() } else { format!("has {length} characters") };
        return Err(Error::invalid(format!(
            "the group's name {found}; expected 1 to {} characters",
            limits::GROUP_CHARS
        )));
    }
    let cancel_holder = value.get("cancel-in-progress").is_some_and(Value::is_truthy);
    let queue = match value.get("queue").is_some_and(|queue| queue.text() == "max") {
        true if cancel_holder => {
            return Err(Error::invalid(
                "queue: max cannot go with cancel-in-progress: true; drop one of them",
            ));
        }
        true => Queue::UpTo(limits::GROUP_PENDING),
        false => Queue::Newest,
    };
    Ok(Concurrency { group, cancel_holder, queue, ..Concurrency::default() })
}

/// Whole minutes as seconds; `None`, for the default, if they are not positive.
pub fn seconds(minutes: &Value) -> Result<Option<u32>> {
    Ok(Some((minutes.number() as u32).saturating_mul(limits::MINUTE).min(limits::RUN_SECONDS))
        .filter(|seconds| *seconds > 0))
}
