//! The context that came with the file, checked, and the caches that last while the file is planned.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::expression::Expression;
use super::limits;
use super::patterns::{Paths, Patterns};
use super::value::{Data, Origin, Value};
use super::variables::{Layers, Submitted};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::stored::gitlab::{Variable, Variables};
use crate::submission::Context;

pub struct Request<'a> {
    pub context: &'a Context,
    pub budget: &'a Budget,
    pub variables: Submitted,
    pub inputs: Option<Value>,
    /// `None` when there is no diff.
    pub changed: Option<Paths<'a>>,
    pub existing: Paths<'a>,
    pub needs_limit: usize,
    pub patterns: Patterns<'a>,
    expressions: RefCell<HashMap<Rc<str>, Rc<Expression>>>,
}

impl<'a> Request<'a> {
    pub fn new(context: &'a Context, budget: &'a Budget) -> Result<Self> {
        let variables = |key| -> Result<Variables> {
            let texts: Option<indexmap::IndexMap<&str, &str>> =
                field(context, key, "map names to strings")?;
            let texts = texts.into_iter().flatten();
            Ok(texts.map(|(name, value)| (name.into(), Variable::new(value))).collect())
        };
        field::<&str>(context, "path", "be text")?;
        let paths = |key| field::<Vec<&str>>(context, key, "be a list of paths");
        let existing =
            paths("paths")?.unwrap_or_else(|| context.files.keys().map(String::as_str).collect());
        Ok(Self {
            context,
            budget,
            variables: Submitted {
                predefined: variables("predefined")?,
                variables: variables("variables")?,
            },
            inputs: context.values.get("inputs").map(from_json),
            changed: paths("changes")?.map(Paths::new),
            existing: Paths::new(existing),
            needs_limit: field(context, "needs_limit", "be a whole number")?
                .unwrap_or(limits::NEEDS),
            patterns: Patterns::new(budget),
            expressions: RefCell::default(),
        })
    }

    /// A variable of the context, if it is set and not empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = Layers::of(&self.variables).get(name);
        found.map(|variable| &*variable.value).filter(|value| !value.is_empty())
    }

    /// Parses an `if`, once however many jobs inherit it.
    pub fn expression(&self, value: &Value) -> Result<Rc<Expression>> {
        let text = value.as_text().ok_or_else(|| {
            value.error(format!(
                "invalid expression syntax: expected a string, found {}",
                value.describe()
            ))
        })?;
        if let Some(known) = self.expressions.borrow().get(text) {
            return Ok(known.clone());
        }
        let parsed =
            Rc::new(Expression::parse(text, self).map_err(|error| value.origin.locate(error))?);
        self.expressions.borrow_mut().insert(text.clone(), parsed.clone());
        Ok(parsed)
    }
}

fn field<'a, T: serde::Deserialize<'a>>(
    context: &'a Context,
    key: &str,
    shape: &str,
) -> Result<Option<T>> {
    let parsed = context.values.get(key).map(T::deserialize).transpose();
    parsed.map_err(|error| {
        Error::invalid(format!(
            "the context's {key} must {shape}: {}",
            super::value::bare(&error.to_string())
        ))
    })
}

fn from_json(json: &Json) -> Value {
    let data = match json {
        Json::Null => Data::Null,
        Json::Bool(flag) => Data::Bool(*flag),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| Data::Float(number.as_f64().unwrap_or_default()), Data::Int),
        Json::String(text) => Data::Text(text.as_str().into()),
        Json::Array(items) => Data::List(items.iter().map(from_json).collect()),
        Json::Object(entries) => Data::Map(Rc::new(
            entries.iter().map(|(key, value)| (key.as_str().into(), from_json(value))).collect(),
        )),
    };
    Value { origin: Origin::START, data }
}
