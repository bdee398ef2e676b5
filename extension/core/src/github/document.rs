//! YAML as GitHub reads it: one document, the 1.2 core schema, and keys that ignore case.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::expression::caseless::{self, Key};
use super::expression::{OPEN, Value, number};
use super::limits;
use super::reader::Reader;
use crate::error::{Error, Position, Result, quote};
use crate::yaml::{self, Content, Node, Style};

/// The file's one document, with its tags and keys checked throughout; null if it has none.
pub fn read(text: &str, reader: &mut Reader) -> Result<Node> {
    let most_values = if reader.accepted { usize::MAX } else { limits::YAML_VALUES };
    let mut documents = yaml::parse(text, most_values, reader.budget)?.into_iter();
    let root = documents.next().unwrap_or_else(|| Node {
        at: Position { line: 1, column: 1 },
        ..from_json(&serde_json::Value::Null)
    });
    if let Some(second) = documents.next() {
        reader.report(second.at, "found a second YAML document; a file holds one")?;
    }
    check(&root, &mut Vec::new(), reader)?;
    Ok(root)
}

/// `path` holds the keys that lead to `node`.
fn check<'a>(node: &'a Node, path: &mut Vec<&'a Node>, reader: &mut Reader) -> Result<()> {
    let mut report = |at: Position, message: String| {
        let error = Error::invalid(message).at(at);
        reader.keep::<()>(Err(match path.as_slice() {
            [jobs, id, ..] if key(jobs) == "jobs" => error.in_job(&key(id)),
            _ => error,
        }))
    };
    if let Some(tag) = node.tag.as_deref().filter(|tag| !fits(tag, node)) {
        let advice = match tag.starts_with("!!") {
            true => "the tags are !!str, !!int, !!float, !!bool and !!null",
            false => yaml::TAG_ADVICE,
        };
        report(node.at, format!("the tag {} does not fit this value; {advice}", quote(tag)))?;
    }
    match &node.content {
        Content::Scalar { .. } => Ok(()),
        Content::Sequence(items) => items.iter().try_for_each(|item| check(item, path, reader)),
        Content::Mapping(entries) => {
            for (name, _) in
                entries.iter().filter(|(name, _)| !matches!(name.content, Content::Scalar { .. }))
            {
                report(
                    name.at,
                    format!(
                        "found {} as a key; expected text (is a $ missing before {{{{?)",
                        describe(name)
                    ),
                )?;
            }
            for name in repeated_keys(entries) {
                report(
                    name.at,
                    format!(
                        "the key {} is already in this mapping; keys ignore case",
                        quote(&key(name))
                    ),
                )?;
            }
            for (name, value) in entries.iter() {
                path.push(name);
                check(value, path, reader)?;
                path.pop();
            }
            Ok(())
        }
    }
}

fn repeated_keys(entries: &[(Node, Node)]) -> Vec<&Node> {
    /// Nearly all mappings are this small, and comparing their keys is quicker than hashing them.
    const FEW: usize = 8;
    let names = entries.iter().map(|(name, _)| name);
    let mut seen = IndexSet::new();
    let repeats = |(index, name): &(usize, &Node)| match (key(name), entries.len()) {
        (name, ..=FEW) => {
            names.clone().take(*index).any(|earlier| caseless::equal(&key(earlier), &name))
        }
        (name, _) => !seen.insert(Key::from(&*name)),
    };
    names
        .clone()
        .enumerate()
        .filter(repeats)
        .map(|(_, name)| name)
        .filter(|name| !key(name).contains(OPEN))
        .collect()
}

fn fits(tag: &str, node: &Node) -> bool {
    match (tag, &node.content) {
        ("!!seq", Content::Sequence(_))
        | ("!!map", Content::Mapping(_))
        | ("!!str", Content::Scalar { .. }) => true,
        (_, Content::Scalar { .. }) => match (tag, typed(node)) {
            ("!!int", Some(Value::Number(number))) => number.fract() == 0.0,
            ("!!float", Some(Value::Number(_)))
            | ("!!bool", Some(Value::Bool(_)))
            | ("!!null", Some(Value::Null)) => true,
            _ => false,
        },
        _ => false,
    }
}

/// The value of a scalar that is not text.
fn typed(node: &Node) -> Option<Value> {
    let text = match (&node.content, node.tag.as_deref()) {
        (_, Some("!!str")) => return None,
        (Content::Scalar { text, style: Style::Plain }, _)
        | (Content::Scalar { text, .. }, Some(_)) => text,
        _ => return None,
    };
    Some(match &**text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::Number(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::Number(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Value::Number(f64::NAN),
        text => Value::Number(number::from_digits(text)?),
    })
}

pub fn scalar(node: &Node) -> Option<Value> {
    match &node.content {
        Content::Scalar { text, .. } => {
            Some(typed(node).unwrap_or_else(|| Value::Text(text.clone())))
        }
        _ => None,
    }
}

pub fn is_null(node: &Node) -> bool {
    matches!(scalar(node), Some(Value::Null))
}

/// A key's text; empty for a collection, which `read` reports.
pub fn key(node: &Node) -> Cow<'_, str> {
    match (typed(node), &node.content) {
        (Some(value), _) => Cow::Owned(value.text().into_owned()),
        (None, Content::Scalar { text, .. }) => Cow::Borrowed(text),
        _ => Cow::Borrowed(""),
    }
}

/// A mapping's entries; none for anything else.
pub fn entries(node: &Node) -> &[(Node, Node)] {
    match &node.content {
        Content::Mapping(entries) => entries,
        _ => &[],
    }
}

pub fn get<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    entries(node).iter().find(|(found, _)| key(found) == name).map(|(_, value)| value)
}

/// A list's items, or anything else alone.
pub fn one_or_many(node: &Node) -> &[Node] {
    match &node.content {
        Content::Sequence(items) => items,
        _ => std::slice::from_ref(node),
    }
}

pub fn describe(node: &Node) -> String {
    match node.content {
        Content::Sequence(_) => "a list".to_owned(),
        Content::Mapping(_) => "a mapping".to_owned(),
        Content::Scalar { .. } => scalar(node).unwrap_or_default().describe(),
    }
}

/// Serialises a node as it was written, expressions unevaluated.
pub struct Written<'a>(pub &'a Node);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match &self.0.content {
            Content::Scalar { .. } => scalar(self.0).serialize(serializer),
            Content::Sequence(items) => serializer.collect_seq(items.iter().map(Written)),
            Content::Mapping(entries) => {
                let mut seen = HashMap::new();
                serializer.collect_map(
                    entries
                        .iter()
                        .map(|(name, value)| (distinct(key(name), &mut seen), Written(value))),
                )
            }
        }
    }
}

/// A mapping may repeat `${{ insert }}` and JSON may not, so each repeat gets one more space.
fn distinct<'a>(name: Cow<'a, str>, seen: &mut HashMap<Cow<'a, str>, usize>) -> Cow<'a, str> {
    if !name.contains(OPEN) {
        return name;
    }
    let repeats = *seen.entry(name.clone()).and_modify(|repeats| *repeats += 1).or_default();
    name.replacen(OPEN, &format!("{OPEN}{}", " ".repeat(repeats)), 1).into()
}

/// The mapping with only the entries whose key passes the test.
pub fn select(node: &Node, keep: impl Fn(&str) -> bool) -> Node {
    let kept = entries(node).iter().filter(|(name, _)| keep(&key(name))).cloned();
    Node { at: node.at, tag: None, content: Content::Mapping(kept.collect()) }
}

/// Reads back what `Written` stored. Its nodes have no position.
pub fn restore(stored: &str) -> Result<Node> {
    Ok(from_json(&crate::stored::read(stored)?))
}

pub fn from_json(json: &serde_json::Value) -> Node {
    use serde_json::Value as Json;
    let node = |content| Node { at: Position::default(), tag: None, content };
    let text = |text: &str, style| node(Content::Scalar { text: Rc::from(text), style });
    match json {
        Json::String(string) => text(string, Style::Quoted),
        Json::Array(items) => node(Content::Sequence(items.iter().map(from_json).collect())),
        Json::Object(entries) => node(Content::Mapping(
            entries
                .iter()
                .map(|(name, value)| (text(name, Style::Quoted), from_json(value)))
                .collect(),
        )),
        other => text(&other.to_string(), Style::Plain),
    }
}
