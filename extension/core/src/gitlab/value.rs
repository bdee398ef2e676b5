//! A typed YAML value that knows where it was written, and the checks of its shape.

use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::limits;
use crate::budget::{self, Budget};
use crate::error::{Error, Kind, Position, Result, quote, suggest};

pub type Map = IndexMap<Rc<str>, Value>;

/// About the bytes that one entry of a map takes, its text aside.
pub const ENTRY_BYTES: usize = 96;

/// Where a value was written. For a value in a map, this is where its key was written.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: Option<Rc<str>>,
    pub at: Position,
}

impl Origin {
    pub const START: Self = Self { file: None, at: Position { line: 1, column: 1 } };

    /// Gives this file and position to the problems that have none yet.
    pub fn locate(&self, mut error: Error) -> Error {
        for problem in error.problems.iter_mut().filter(|problem| problem.at.is_none()) {
            problem.at = Some(self.at);
            problem.file = self.file.as_deref().map(str::to_owned);
        }
        error
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.locate(Error::invalid(message))
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Value {
    pub origin: Origin,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<Map>),
    /// The path of a `!reference` that has not been resolved.
    Reference(Rc<[Value]>),
}

impl Value {
    /// Other data with the same origin.
    pub fn with(&self, data: Data) -> Self {
        Self { origin: self.origin.clone(), data }
    }

    pub fn with_map(&self, map: Map) -> Self {
        self.with(Data::Map(Rc::new(map)))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.origin.error(message)
    }

    /// `expected("tags", "an array")` reads: tags should be an array; found a hash.
    pub fn expected(&self, what: &str, shape: &str) -> Error {
        self.error(format!("{what} should be {shape}; found {}", self.describe()))
    }

    pub fn describe(&self) -> String {
        let text = self.scalar().unwrap_or_default();
        match &self.data {
            Data::Null => "nothing".to_owned(),
            Data::Bool(_) => format!("the boolean {text}"),
            Data::Int(_) | Data::Float(_) => format!("the number {text}"),
            Data::Text(_) => format!("the string {}", quote(&text)),
            Data::List(_) => "an array".to_owned(),
            Data::Map(_) => "a hash".to_owned(),
            Data::Reference(_) => "a !reference".to_owned(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = &self.data { Some(map) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Data::List(items) = &self.data { Some(items) } else { None }
    }

    pub fn as_text(&self) -> Option<&Rc<str>> {
        if let Data::Text(text) = &self.data { Some(text) } else { None }
    }

    /// A map's entry. A null counts as absent, which is how an inherited key is cleared.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key).filter(|value| !value.is_null())
    }

    /// Parses a map's entry, if it has one.
    pub fn read<'a, T>(
        &'a self,
        key: &str,
        parse: impl FnOnce(&'a Value) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(parse).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, |value| match value.data {
            Data::Bool(flag) => Ok(flag),
            _ => Err(value.expected(key, "a boolean value")),
        })
    }

    /// A scalar's text, as Ruby writes it.
    pub fn scalar(&self) -> Option<Rc<str>> {
        Some(match &self.data {
            Data::Null => Rc::default(),
            Data::Bool(flag) => flag.to_string().into(),
            Data::Int(number) => number.to_string().into(),
            Data::Float(number) => float_text(*number).into(),
            Data::Text(text) => text.clone(),
            Data::List(_) | Data::Map(_) | Data::Reference(_) => return None,
        })
    }

    pub fn text(&self, what: &str) -> Result<&Rc<str>> {
        self.as_text().ok_or_else(|| self.expected(what, "a string"))
    }

    /// A branch, tag or commit. YAML may have read it as a number.
    pub fn git_ref(&self, what: &str) -> Result<Rc<str>> {
        self.scalar().ok_or_else(|| self.expected(what, "a string"))
    }

    pub fn map(&self, what: &str) -> Result<&Map> {
        self.as_map().ok_or_else(|| self.expected(what, "a hash"))
    }

    pub fn texts(&self, what: &str) -> Result<Vec<Rc<str>>> {
        let wrong = |value: &Value| value.expected(what, "an array of strings");
        let items = self.as_list().ok_or_else(|| wrong(self))?;
        items.iter().map(|item| item.as_text().cloned().ok_or_else(|| wrong(item))).collect()
    }

    /// A list's items, or else the value alone.
    pub fn one_or_many(&self) -> &[Value] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// A list's items, with nested lists flattened.
    pub fn flattened(&self, what: &str) -> Result<Vec<&Value>> {
        let mut open = vec![self.as_list().ok_or_else(|| self.expected(what, "an array"))?.iter()];
        let mut flat = Vec::new();
        while let Some(items) = open.last_mut() {
            match items.next().map(|item| (item, item.as_list())) {
                None => drop(open.pop()),
                Some((item, None)) => flat.push(item),
                Some((_, Some(nested))) if open.len() <= limits::LIST_LEVELS => {
                    open.push(nested.iter())
                }
                Some((item, Some(_))) => {
                    return Err(item.error(format!(
                        "{what} should be a nested array up to {} levels deep",
                        limits::LIST_LEVELS
                    )));
                }
            }
        }
        Ok(flat)
    }

    /// Refuses anything but a map whose keys are all `known`.
    pub fn check_keys(&self, what: &str, known: &[&str]) -> Result<()> {
        match self.map(what)?.iter().find(|(key, _)| !known.contains(&&***key)) {
            Some((key, value)) => {
                let advice = suggest(key, known.iter().copied());
                Err(value
                    .error(format!("{what} config contains unknown keys: {}; {advice}", bare(key))))
            }
            None => Ok(()),
        }
    }

    /// What the word written here stands for.
    pub fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let found = self.scalar().unwrap_or_default();
        let chosen = choices.iter().find(|(word, _)| **word == *found);
        chosen.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            self.error(format!(
                "{what} has an unknown value, {}; it should be one of: {}",
                self.describe(),
                words.join(", ")
            ))
        })
    }

    /// Charges for a copy of the whole value, standing `depth` levels down.
    pub fn charge(&self, depth: usize, budget: &Budget) -> Result<()> {
        check_depth(depth)?;
        budget.build(size_of::<Self>() + self.as_text().map_or(0, |text| text.len()))?;
        match &self.data {
            Data::List(items) | Data::Reference(items) => {
                items.iter().try_for_each(|item| item.charge(depth + 1, budget))
            }
            Data::Map(map) => map.iter().try_for_each(|(key, value)| {
                budget.build(key.len())?;
                value.charge(depth + 1, budget)
            }),
            _ => Ok(()),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        match &self.data {
            Data::Null => to.serialize_unit(),
            Data::Bool(flag) => flag.serialize(to),
            Data::Int(number) => number.serialize(to),
            Data::Float(number) => number.serialize(to),
            Data::Text(text) => text.serialize(to),
            Data::List(items) | Data::Reference(items) => items.serialize(to),
            Data::Map(map) => map.serialize(to),
        }
    }
}

fn float_text(number: f64) -> String {
    let text = format!("{number:?}");
    let Some((digits, exponent)) = text.split_once('e') else {
        return text.replace("inf", "Infinity");
    };
    let point = if digits.contains('.') { "" } else { ".0" };
    format!("{digits}{point}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}

pub fn check_depth(depth: usize) -> Result<()> {
    budget::within("levels of nesting", depth, budget::DEPTH)
}

/// A user's text made safe for a message, where GitLab's wording has it without quotes.
pub fn bare(text: &str) -> String {
    let quoted = quote(text);
    quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
}

/// Collects results, so that one refusal reports the mistakes of several jobs.
pub fn gather<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) if error.kind == Kind::Invalid => problems.extend(error.problems),
            Err(error) => return Err(error),
        }
        if problems.len() >= limits::REPORTED_JOBS {
            break;
        }
    }
    if problems.is_empty() { Ok(values) } else { Err(Error { kind: Kind::Invalid, problems }) }
}
