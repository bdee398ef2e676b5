//! A value of a job's definition, which nothing has checked yet, with the keys that lead to it.

use anyhow::{Error, Result, anyhow};
use legwork_core::error::printable;
use legwork_core::wording::describe;
use serde_json::Value;

pub struct Written<'a> {
    /// Null if it is absent.
    value: &'a Value,
    /// Such as `cache:key`.
    keys: String,
}

impl<'a> Written<'a> {
    pub fn new(definition: &'a Value) -> Self {
        Self { value: definition, keys: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let colon = if self.keys.is_empty() { "" } else { ":" };
        Self { value: &self.value[key], keys: format!("{}{colon}{}", self.keys, printable(key)) }
    }

    pub fn if_given(&self) -> Option<&Self> {
        (!self.value.is_null()).then_some(self)
    }

    /// Absent, or `{}`.
    pub fn is_empty(&self) -> bool {
        self.value.as_object().map_or(self.value.is_null(), |entries| entries.is_empty())
    }

    pub fn is_mapping(&self) -> bool {
        self.value.is_object()
    }

    pub fn mapping(&self) -> Result<&Self> {
        match self.value {
            Value::Null | Value::Object(_) => Ok(self),
            _ => Err(self.expected("a hash")),
        }
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let keys = self.mapping()?.value.as_object().into_iter().flat_map(|entries| entries.keys());
        Ok(keys.map(|key| (key.as_str(), self.get(key))).collect())
    }

    /// Those of a list and of the lists in it, which anchors leave. Anything else is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let own = |value| Self { value, keys: self.keys.clone() };
        match self.value {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().flat_map(|item| own(item).items()).collect(),
            value => vec![own(value)],
        }
    }

    pub fn text(&self) -> Result<Option<String>> {
        match self.value {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone())),
            Value::Number(_) | Value::Bool(_) => Ok(Some(self.value.to_string())),
            Value::Object(_) => Err(self.expected("a string; put it in quotes if it has a colon")),
            Value::Array(_) => Err(self.expected("a string")),
        }
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.items().iter().filter_map(|item| item.text().transpose()).collect()
    }

    pub fn flag(&self) -> Result<Option<bool>> {
        let flag = |it: &Self| it.value.as_bool().ok_or_else(|| it.expected("true or false"));
        self.if_given().map(flag).transpose()
    }

    /// The `when` of a cache or of artifacts.
    pub fn when(&self) -> Result<String> {
        let when = self.text()?.unwrap_or_else(|| "on_success".to_owned());
        match when.as_str() {
            "on_success" | "on_failure" | "always" => Ok(when),
            _ => Err(self.expected("on_success, on_failure or always")),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        anyhow!("{} is {}; expected {what}", self.keys, describe(self.value))
    }
}
