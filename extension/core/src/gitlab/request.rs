//! The context that came with the file, checked, and the caches that last while the file is planned.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::component::{self, Release};
use super::expression::Expression;
use super::limits;
use super::path_lists::PathLists;
use super::patterns::Patterns;
use super::resource_groups::ResourceGroups;
use super::value::{Data, Origin, Value};
use super::variables::{Layers, Submitted};
use crate::budget::Budget;
use crate::error::Result;
use crate::stored::gitlab::{Forwarded, Variable};
use crate::submission::{Context, entries, setting};

pub struct Request<'a> {
    pub context: &'a Context,
    pub budget: &'a Budget,
    pub variables: Submitted,
    pub inputs: Option<Value>,
    pub paths: PathLists<'a>,
    /// By the component's address.
    pub releases: HashMap<&'a str, Release<'a>>,
    pub needs_limit: usize,
    pub trigger_label: Option<&'a str>,
    pub patterns: Patterns<'a>,
    pub resource_groups: ResourceGroups<'a>,
    expressions: RefCell<HashMap<Rc<str>, Rc<Expression>>>,
}

impl<'a> Request<'a> {
    pub fn new(context: &'a Context, budget: &'a Budget) -> Result<Self> {
        let values = &context.values;
        let text = |value: &Json| value.as_str().map(Variable::new);
        let variables = |key| entries(values, key, "text, a number, true or false", text);
        let forwarded = |value| Forwarded::deserialize(value).ok().map(Variable::from);
        setting(values, "path", "text", Json::as_str)?;
        setting(values, "inputs", "a JSON object", Json::as_object)?;
        setting(values, "unverified_ref", "true or false", Json::as_bool)?;
        let label = |value: &'a Json| value.as_str().filter(|label| !label.trim().is_empty());
        let count = |value: &Json| usize::try_from(value.as_u64()?).ok();
        Ok(Self {
            context,
            budget,
            variables: Submitted {
                predefined: variables("predefined")?,
                forwarded: entries(
                    values,
                    "forwarded",
                    "text, or a `value` with `expand`",
                    forwarded,
                )?,
                variables: variables("variables")?,
            },
            inputs: values.get("inputs").map(|inputs| from_json(inputs, &Origin::START)),
            paths: PathLists::new(context)?,
            releases: component::releases(context)?,
            needs_limit: setting(values, "needs_limit", "a whole number from 0", count)?
                .unwrap_or(limits::NEEDS),
            trigger_label: setting(values, "trigger_label", "a label", label)?,
            patterns: Patterns::new(budget),
            resource_groups: ResourceGroups::read(context)?,
            expressions: RefCell::default(),
        })
    }

    /// A variable of the context, if it is set and not empty. A trigger job cannot forward such a one.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = Layers { forwarded: None, ..Layers::of(&self.variables) }.get(name);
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

/// Takes a number or a boolean among the context's variables as its text, and a null as absent.
/// `written` is the context as it came.
pub fn variables_to_text(context: &mut Context, written: &str) {
    for key in ["predefined", "variables"] {
        let Some(Json::Object(variables)) = context.values.get_mut(key) else { continue };
        variables.retain(|_, value| !value.is_null());
        // Parsing has made 3.1 of 3.10, and rounded long numbers.
        let spellings = variables
            .values()
            .any(Json::is_f64)
            .then(|| members(members(written.trim_start_matches('\u{feff}'))?.get(key)?.get()));
        let spellings = spellings.flatten().unwrap_or_default();
        for (name, value) in
            variables.iter_mut().filter(|(_, it)| it.is_number() || it.is_boolean())
        {
            let spelling = spellings.get(name).map(|spelling| spelling.get().to_owned());
            *value = spelling.unwrap_or_else(|| value.to_string()).into();
        }
    }
}

fn members(object: &str) -> Option<HashMap<String, &RawValue>> {
    serde_json::from_str(object).ok()
}

pub fn from_json(json: &Json, origin: &Origin) -> Value {
    let data = match json {
        Json::Null => Data::Null,
        Json::Bool(flag) => Data::Bool(*flag),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| Data::Float(number.as_f64().unwrap_or_default()), Data::Int),
        Json::String(text) => Data::Text(text.as_str().into()),
        Json::Array(items) => {
            Data::List(items.iter().map(|item| from_json(item, origin)).collect())
        }
        Json::Object(entries) => Data::Map(Rc::new(
            entries
                .iter()
                .map(|(key, value)| (key.as_str().into(), from_json(value, origin)))
                .collect(),
        )),
    };
    Value { origin: origin.clone(), data }
}
