//! The inputs of a manual start: what `on.workflow_dispatch` declares, and the values that follow.

use indexmap::IndexMap;
use serde_json::{Map, Value as Json};

use super::on::{check_spelling, setting};
use crate::budget::Budget;
use crate::error::{Error, Position, Result, quote, suggest};
use crate::github::document::{self, is_null};
use crate::github::expression::Value;
use crate::github::expression::caseless::{Key, Lookup};
use crate::github::reader::Reader;
use crate::stored::Context;
use crate::yaml::{Content, Node};

const KEYS: [&str; 5] = ["description", "required", "default", "type", "options"];
const TYPES: [&str; 5] = ["string", "boolean", "number", "choice", "environment"];

pub struct Input {
    name: String,
    at: Position,
    kind: Kind,
    required: bool,
    default: Option<Json>,
}

enum Kind {
    Text,
    Boolean,
    Number,
    Choice(Vec<String>),
    Environment,
}

pub fn read(inputs: &Node, reader: &mut Reader) -> Result<Vec<Input>> {
    let entries = reader.mapping(inputs, "inputs")?;
    reader.budget.build(entries.len() * size_of::<Input>())?;
    entries.iter().map(|(name, settings)| Input::read(name, settings, reader)).collect()
}

/// For a manual start, puts typed values in `inputs`, and the same as text in `github.event.inputs`.
pub fn fill(root: &Node, context: &mut Context, budget: &Budget) -> Result<()> {
    let github = context.get("github").unwrap_or(&Json::Null);
    if github.get("event_name").and_then(Json::as_str) != Some("workflow_dispatch") {
        return Ok(());
    }
    let section = ["on", "workflow_dispatch", "inputs"].into_iter().try_fold(root, setting);
    let declared = section.map(|node| Reader::run(budget, |reader| read(node, reader)));
    let declared = declared.transpose()?.unwrap_or_default();

    let sources = [context.get("inputs"), github.pointer("/event/inputs")];
    let mut given = IndexMap::new();
    for (name, value) in sources.into_iter().flatten().filter_map(Json::as_object).flatten() {
        budget.build(4 * (size_of::<Json>() + name.len()))?;
        let known: &mut &Json = given.entry(Key::from(name.as_str())).or_insert(value);
        if known.is_null() {
            *known = value;
        }
    }
    let mut typed = Map::new();
    Reader::run(budget, |reader| {
        declared.iter().try_for_each(|input| {
            let value = input.value(given.swap_remove(&Lookup(&input.name)));
            typed.extend(reader.keep(value)?.map(|value| (input.name.clone(), value)));
            Ok(())
        })
    })?;
    let mut texts: Map<_, _> =
        typed.iter().map(|(name, value)| (name.clone(), text(value).into())).collect();
    for (name, undeclared) in given {
        typed.insert(name.0.to_string(), undeclared.clone());
        texts.insert(name.0.to_string(), undeclared.clone());
    }
    if typed.is_empty() {
        return Ok(());
    }
    context.insert("inputs".to_owned(), typed.into());
    if let Some(Json::Object(github)) = context.get_mut("github") {
        match github.entry("event").or_insert(Json::Null) {
            Json::Object(event) => _ = event.insert("inputs".to_owned(), texts.into()),
            event @ Json::Null => *event = serde_json::json!({"inputs": texts}),
            _ => {}
        }
    }
    Ok(())
}

impl Input {
    fn read(key: &Node, settings: &Node, reader: &mut Reader) -> Result<Self> {
        let name = document::key(key).into_owned();
        let what = format!("the input {}", quote(&name));
        if !is_null(settings) {
            for (key, _) in reader.mapping(settings, &what)? {
                check_spelling(key, "key", &what, KEYS.into_iter(), reader)?;
            }
        }
        let mut scalar = |key: &str, expected: &str, fits: fn(&Value) -> bool| {
            let Some(node) = setting(settings, key) else { return Ok(None) };
            let value = document::scalar(node).filter(fits);
            if value.is_none() {
                let found = document::describe(node);
                reader
                    .report(node.at, format!("{key} of {what} is {found}; expected {expected}"))?;
            }
            Ok::<_, Error>(value)
        };
        scalar("description", "text", |_| true)?;
        let required = scalar("required", "true or false", |it| matches!(it, Value::Bool(_)))?;
        let default = scalar("default", "one value", |_| true)?;
        let kind = scalar("type", "text", |_| true)?;
        let kind = match kind.as_ref().map(Value::text).as_deref() {
            None | Some("string") => Kind::Text,
            Some("boolean") => Kind::Boolean,
            Some("number") => Kind::Number,
            Some("environment") => Kind::Environment,
            Some("choice") => Kind::Choice(options(key, settings, &what, reader)?),
            Some(other) => {
                let at = setting(settings, "type").unwrap_or(key).at;
                let advice = suggest(other, TYPES);
                reader.report(at, format!("{what} has the type {}; {advice}", quote(other)))?;
                Kind::Text
            }
        };
        Ok(Self {
            name,
            at: key.at,
            kind,
            required: required.is_some_and(|required| required.is_truthy()),
            default: default.and_then(|it| serde_json::to_value(it).ok()).filter(|it| it != ""),
        })
    }

    fn value(&self, given: Option<&Json>) -> Result<Json> {
        // A form sends empty text for a field that was left alone.
        let takes_empty = matches!(self.kind, Kind::Text) && !self.required;
        let given = given.filter(|value| !value.is_null() && (takes_empty || *value != ""));
        let refuse = |fault: String| {
            Error::invalid(format!("the input {} {fault}", quote(&self.name))).at(self.at)
        };
        let Some(value) = given.or(self.default.as_ref()) else {
            return match self.kind {
                _ if self.required => {
                    Err(refuse("is required; add it to the context's inputs".to_owned())
                        .of_caller())
                }
                Kind::Boolean => Ok(false.into()),
                Kind::Number => Ok(0.into()),
                _ => Ok("".into()),
            };
        };
        self.kind.convert(value).ok_or_else(|| {
            let verb = if given.is_some() { "is" } else { "has as its default" };
            let found = Value::from(value).describe();
            let error = refuse(format!("{verb} {found}; expected {}", self.kind.describe()));
            if given.is_some() { error.of_caller() } else { error }
        })
    }
}

fn options(key: &Node, settings: &Node, what: &str, reader: &mut Reader) -> Result<Vec<String>> {
    let list = setting(settings, "options");
    let Some(Content::Sequence(items)) = list.map(|list| &list.content) else {
        let message = format!("{what} is a choice, so it needs a list of \"options\"");
        return reader.report(list.unwrap_or(key).at, message).map(|()| Vec::new());
    };
    for item in items.iter().filter(|item| document::scalar(item).is_none()) {
        let found = document::describe(item);
        reader.report(item.at, format!("an option of {what} is {found}; expected text"))?;
    }
    Ok(items.iter().map(|item| document::key(item).into_owned()).collect())
}

impl Kind {
    fn convert(&self, value: &Json) -> Option<Json> {
        match (self, value) {
            (_, Json::Array(_) | Json::Object(_)) => None,
            (Self::Boolean, _) => text(value).to_ascii_lowercase().parse().ok().map(Json::Bool),
            (Self::Number, Json::Number(_)) => Some(value.clone()),
            (Self::Number, _) => serde_json::from_str(value.as_str()?).ok().map(Json::Number),
            (Self::Choice(options), _) => {
                Some(text(value)).filter(|text| options.contains(text)).map(Json::String)
            }
            (Self::Text | Self::Environment, _) => Some(text(value).into()),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Boolean => "true or false".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Choice(options) => {
                const LISTED: usize = 40;
                let listed: Vec<String> = options.iter().take(LISTED).map(|it| quote(it)).collect();
                let more = if options.len() > LISTED { ", ..." } else { "" };
                format!("one of {}{more}", listed.join(", "))
            }
            Self::Text | Self::Environment => "text".to_owned(),
        }
    }
}

fn text(scalar: &Json) -> String {
    Value::from(scalar).text().into_owned()
}
