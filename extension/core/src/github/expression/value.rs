//! Values, and the loose rules by which they convert and compare.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::caseless::{self, Key, Lookup};
use super::number;
use crate::error::quote;

pub type Object = IndexMap<Key, Value>;

/// Cheap to clone. As on GitHub, arrays and objects are compared by identity and not by content.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    Array(Rc<[Value]>),
    /// What `a.*` gives. A further index, as in `a.*.b`, applies to each of its items.
    Filtered(Rc<[Value]>),
    Object(Rc<Object>),
}

impl Value {
    pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Object(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub fn items(&self) -> Option<&[Value]> {
        match self {
            Self::Array(items) | Self::Filtered(items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&Object> {
        match self {
            Self::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// An array's items or an object's values; none for a scalar.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items()
            .into_iter()
            .flatten()
            .chain(self.entries().into_iter().flat_map(Object::values))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries()?.get(&Lookup(key))
    }

    pub fn index(&self, index: &Value) -> Option<&Value> {
        match self.items() {
            Some(items) => Some(index.number())
                .filter(|number| *number >= 0.0)
                .and_then(|number| items.get(number as usize)),
            None if index.is_scalar() => self.get(&index.text()),
            None => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Filtered(_) | Self::Object(_))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => *value,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
            _ => true,
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Bool(value) => f64::from(*value),
            Self::Number(number) => *number,
            Self::Text(text) if text.trim().is_empty() => 0.0,
            Self::Text(text) => number::parse(text.trim()).unwrap_or(f64::NAN),
            _ => f64::NAN,
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        Cow::Borrowed(match self {
            Self::Null => "",
            Self::Bool(true) => "true",
            Self::Bool(false) => "false",
            Self::Number(number) => return Cow::Owned(number::to_text(*number)),
            Self::Text(text) => text,
            Self::Array(_) | Self::Filtered(_) => "Array",
            Self::Object(_) => "Object",
        })
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => caseless::equal(a, b),
            (Self::Array(a), Self::Array(b)) | (Self::Filtered(a), Self::Filtered(b)) => {
                Rc::ptr_eq(a, b)
            }
            (Self::Object(a), Self::Object(b)) => Rc::ptr_eq(a, b),
            _ => self.number() == other.number(),
        }
    }

    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Some(caseless::compare(a, b)),
            _ => self.number().partial_cmp(&other.number()),
        }
    }

    /// The budget's steps for comparing, converting or hashing it once.
    pub fn cost(&self) -> usize {
        match self {
            Self::Text(text) => 1 + text.len() / 4,
            _ => 1,
        }
    }

    /// How a message names it.
    pub fn describe(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(value) => format!("the boolean {value}"),
            Self::Number(_) => format!("the number {}", self.text()),
            Self::Text(text) => format!("the text {}", quote(text)),
            Self::Array(_) | Self::Filtered(_) => "a list".to_owned(),
            Self::Object(_) => "a mapping".to_owned(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Json::Object(entries) => {
                Self::object(entries.iter().map(|(key, value)| (key.as_str(), value.into())))
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) if number.fract() == 0.0 && number.abs() <= 2_f64.powi(53) => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) if number.is_finite() => serializer.serialize_f64(*number),
            // JSON has no NaN or Infinity, but their text converts back to them.
            Self::Number(_) => serializer.serialize_str(&self.text()),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Array(items) | Self::Filtered(items) => serializer.collect_seq(items.iter()),
            Self::Object(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (&*key.0, value)))
            }
        }
    }
}
