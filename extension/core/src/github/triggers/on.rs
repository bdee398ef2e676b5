//! Reads and checks all of `on`.
//!
//! Forges add events, keys and types, so an unknown word is accepted unless it looks like a slip.

use super::filter::{Filter, Pattern};
use super::schedule::{self, Schedule};
use super::{events, inputs};
use crate::budget::Budget;
use crate::error::{Result, quote};
use crate::github::document::{self, is_null};
use crate::github::reader::Reader;
use crate::yaml::{Content, Node};

/// One event that the file lists, with its conditions.
#[derive(Default)]
pub struct Trigger {
    pub event: String,
    pub types: Vec<String>,
    filters: Vec<Filter>,
    pub schedules: Vec<Schedule>,
    /// The keys that this event does not take.
    pub ignored: Vec<String>,
}

pub fn read(workflow: &str, budget: &Budget) -> Result<Vec<Trigger>> {
    Reader::run(budget, |reader| {
        let root = document::read(workflow, reader)?;
        if !is_null(&root) {
            reader.mapping(&root, "the workflow")?;
        }
        let listed: Vec<(&Node, Option<&Node>)> = match setting(&root, "on") {
            Some(Node { content: Content::Mapping(entries), .. }) => {
                entries.iter().map(|(name, settings)| (name, Some(settings))).collect()
            }
            Some(Node { content: Content::Scalar { text, .. }, .. }) if text.is_empty() => vec![],
            Some(names) => document::one_or_many(names).iter().map(|name| (name, None)).collect(),
            None => vec![],
        };
        reader.budget.build(listed.len() * size_of::<Trigger>())?;
        let read = |(name, settings)| Trigger::read(name, settings, reader).transpose();
        listed.into_iter().filter_map(read).collect()
    })
}

impl Trigger {
    /// The filter of this name, or its `-ignore` form.
    pub fn filter(&self, name: &str) -> Option<&Filter> {
        self.filters.iter().find(|filter| filter.key.trim_end_matches("-ignore") == name)
    }

    fn read(name: &Node, settings: Option<&Node>, reader: &mut Reader) -> Result<Option<Self>> {
        let Some(event) = text(name, "an event's name", reader)? else { return Ok(None) };
        if events::is_key(&event) {
            let message = format!("{} is not an event; indent it under its event", quote(&event));
            return reader.report(name.at, message).map(|()| None);
        }
        check_spelling(name, "event", "\"on\"", events::names(), reader)?;
        let mut trigger = Self { event, ..Self::default() };
        match (trigger.event.as_str(), settings.filter(|settings| !is_null(settings))) {
            ("schedule", Some(list)) => trigger.schedules = schedule::read_all(list, reader)?,
            ("schedule", None) => {
                reader.report(name.at, "schedule has no entries; expected at least one cron")?
            }
            ("workflow_call", Some(settings)) => _ = reader.mapping(settings, "workflow_call")?,
            (_, Some(settings)) => trigger.read_settings(settings, reader)?,
            (_, None) => {}
        }
        if trigger.event == "workflow_run" && trigger.filter("workflows").is_none() {
            reader.report(name.at, "workflow_run needs \"workflows\", the names to follow")?;
        }
        Ok(Some(trigger))
    }

    fn read_settings(&mut self, settings: &Node, reader: &mut Reader) -> Result<()> {
        let (known, event) =
            (events::named(&self.event), format!("the event {}", quote(&self.event)));
        for (name, value) in reader.mapping(settings, &event)? {
            let written = document::key(name);
            match known.keys.iter().copied().find(|key| *key == written) {
                None => {
                    check_spelling(name, "key", &event, known.keys.iter().copied(), reader)?;
                    self.ignored.push(written.into_owned());
                }
                Some(_) if is_absent(value) => {}
                Some("names" | "versions") => {}
                Some("inputs") => _ = inputs::read(value, reader)?,
                Some("types") => {
                    for item in document::one_or_many(value) {
                        self.types.extend(text(item, "an entry of types", reader)?);
                        check_spelling(
                            item,
                            "type",
                            &event,
                            known.types.split_whitespace(),
                            reader,
                        )?;
                    }
                }
                Some(key) => {
                    if let Some(other) = self.filter(key.trim_end_matches("-ignore")) {
                        let message = format!(
                            "{event} has both {} and {}; keep one, and start a pattern \
                             with ! to make an exception",
                            quote(other.key),
                            quote(key)
                        );
                        reader.report(name.at, message)?;
                    }
                    self.filters.push(filter(key, value, reader)?);
                }
            }
        }
        Ok(())
    }
}

fn filter(key: &'static str, list: &Node, reader: &mut Reader) -> Result<Filter> {
    let (what, mut patterns) = (format!("an entry of {key}"), Vec::new());
    for item in document::one_or_many(list) {
        if let Some(written) = text(item, &what, reader)? {
            let pattern = Pattern::parse(&written, reader.budget);
            patterns.extend(reader.keep(pattern.map_err(|error| error.at(item.at)))?);
        }
    }
    Ok(Filter { key, patterns })
}

fn is_absent(node: &Node) -> bool {
    is_null(node) || document::one_or_many(node).is_empty()
}

/// A key's value, unless that is null or an empty list.
pub fn setting<'a>(mapping: &'a Node, key: &str) -> Option<&'a Node> {
    document::get(mapping, key).filter(|value| !is_absent(value))
}

/// The text of a scalar, which must not be empty.
pub fn text(node: &Node, what: &str, reader: &mut Reader) -> Result<Option<String>> {
    let text = Some(document::key(node).into_owned()).filter(|text| !text.is_empty());
    if text.is_none() {
        let found = document::describe(node);
        reader.report(node.at, format!("{what} is {found}; expected text that is not empty"))?;
    }
    Ok(text)
}

/// Reports an unknown word that is within two edits of a known one, or one edit of a short one.
pub fn check_spelling(
    node: &Node,
    what: &str,
    place: &str,
    known: impl Iterator<Item = &'static str>,
    reader: &mut Reader,
) -> Result<()> {
    let word = document::key(node);
    reader.budget.step(word.len())?;
    let (folded, mut misses) = (word.to_lowercase(), Vec::new());
    let length = folded.chars().count();
    for known in known.filter(|known| known.len().abs_diff(length) <= 2) {
        if known == word {
            return Ok(());
        }
        reader.budget.step(known.len() * length / 4)?;
        let edits = strsim::osa_distance(&folded, known);
        if edits <= if known.len() < 6 { 1 } else { 2 } {
            misses.push((edits, known));
        }
    }
    let Some((_, meant)) = misses.into_iter().min() else { return Ok(()) };
    reader.report(
        node.at,
        format!("unknown {what} {} in {place}; did you mean {}?", quote(&word), quote(meant)),
    )
}
