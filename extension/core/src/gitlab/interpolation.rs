//! What `$[[ inputs.NAME ]]` and `$[[ component.FIELD ]]` stand for below a header, and their functions.

use super::component::{self, Component, Field};
use super::request::Request;
use super::value::{Data, ENTRY_BYTES, Map, Origin, Value};
use super::variables::{Expansion, Layers};
use super::{limits, placeholders};
use crate::error::{Error, Result, quote, suggest};

/// All that one file may read.
pub struct Scope<'a> {
    pub inputs: Map,
    /// The component that the file is, or belongs to.
    pub component: Option<&'a Component>,
    /// Those that its header lists.
    pub fields: Vec<Field>,
    pub request: &'a Request<'a>,
}

impl Scope<'_> {
    pub fn apply(&self, body: &Value) -> Result<Value> {
        let evaluate = |expression: &str| self.evaluate(expression, &body.origin);
        placeholders::replace(body, &evaluate, self.request.budget)
    }

    fn evaluate(&self, expression: &str, origin: &Origin) -> Result<Option<Value>> {
        if expression.starts_with("matrix.") || expression.starts_with("count.") {
            return Ok(None);
        }
        // A bar between quotes is the separator of a `split`.
        let mut is_quoted = false;
        let is_pipe = |c| {
            is_quoted ^= c == '\'';
            c == '|' && !is_quoted
        };
        let mut parts = expression.split(is_pipe).map(str::trim);
        let path = parts.next().unwrap_or_default();
        let mut value = match path.strip_prefix("component.") {
            Some(name) => Value { origin: origin.clone(), data: self.field(path, name)? },
            None => self.input(path)?.clone(),
        };
        let functions: Vec<&str> = parts.take(limits::INPUT_FUNCTIONS + 1).collect();
        if functions.len() > limits::INPUT_FUNCTIONS {
            return Err(Error::invalid(format!(
                "too many functions in interpolation block {}; the most is {}",
                quote(expression),
                limits::INPUT_FUNCTIONS
            )));
        }
        for function in functions {
            value = value.with(self.call(function, &value)?);
        }
        Ok(Some(value))
    }

    fn field(&self, path: &str, name: &str) -> Result<Data> {
        let Some((_, field)) = component::FIELDS.into_iter().find(|(word, _)| *word == name) else {
            return Err(unknown(path, &suggest(name, component::FIELDS.map(|(word, _)| word))));
        };
        match self.component {
            None => Err(unknown(path, "only a file that is included as a component has it")),
            Some(_) if !self.fields.contains(&field) => {
                Err(unknown(path, &format!("list {name} in the header's `spec:component`")))
            }
            Some(component) => component.field(field, self.request),
        }
    }

    /// Follows `inputs.NAME`, then any `[0]` and `.key`.
    fn input(&self, path: &str) -> Result<&Value> {
        let mut steps = path
            .strip_prefix("inputs.")
            .ok_or_else(|| unknown(path, "expected inputs.NAME or component.FIELD"))?
            .split(['.', '[']);
        let name = steps.next().unwrap_or_default();
        let input = self.inputs.get(name).ok_or_else(|| {
            let advice = suggest(name, self.inputs.keys().map(|name| &**name));
            unknown(path, &format!("unknown input name provided: {advice}"))
        })?;
        steps.try_fold(input, |value, step| {
            let next = match step.strip_suffix(']') {
                Some(index) => value
                    .as_list()
                    .zip(index.parse::<usize>().ok())
                    .and_then(|(items, index)| items.get(index)),
                None => value.as_map().and_then(|map| map.get(step)),
            };
            next.ok_or_else(|| {
                unknown(
                    path,
                    &format!("the index or key is out of bounds for {}", value.describe()),
                )
            })
        })
    }

    fn call(&self, function: &str, value: &Value) -> Result<Data> {
        let budget = self.request.budget;
        let text: &str = match &value.data {
            Data::Text(text) => text,
            Data::Null => "",
            _ => {
                return Err(Error::invalid(format!(
                    "invalid input type: {} can only be used with string inputs; found {}",
                    quote(function),
                    value.describe()
                )));
            }
        };
        budget.build(3 * text.len())?;
        let result = match function {
            "expand_vars" => {
                Layers::of(&self.request.variables).expand(text, Expansion::TAG, budget)?
            }
            "posix_escape" => posix_escape(text),
            _ if let Some(separator) = separator(function) => {
                return self.split(text, separator, value);
            }
            _ => truncate(function, text).ok_or_else(|| {
                Error::invalid(format!(
                    "no function matching {}; expected expand_vars, truncate(offset,length), posix_escape or split('separator')",
                    quote(function)
                ))
            })?,
        };
        Ok(Data::Text(result.into()))
    }

    fn split(&self, text: &str, separator: &str, value: &Value) -> Result<Data> {
        let part = |part: &str| {
            self.request.budget.build(ENTRY_BYTES)?;
            Ok(value.with(Data::Text(part.into())))
        };
        let parts: Result<_> = match separator {
            "" => Err(Error::invalid("invalid argument: the separator of split cannot be empty")),
            // Ruby takes one space to mean any white space.
            " " => text.split_ascii_whitespace().map(part).collect(),
            _ => {
                let parts = text.split(separator).map(str::trim_ascii);
                parts.filter(|part| !part.is_empty()).map(part).collect()
            }
        };
        parts.map(Data::List)
    }
}

fn unknown(path: &str, advice: &str) -> Error {
    Error::invalid(format!("unknown interpolation key {}; {advice}", quote(path)))
}

fn separator(function: &str) -> Option<&str> {
    function.strip_prefix("split('")?.strip_suffix("')").filter(|text| !text.contains('\''))
}

fn truncate(function: &str, text: &str) -> Option<String> {
    let (offset, length) =
        function.strip_prefix("truncate(")?.strip_suffix(')')?.split_once(',')?;
    Some(text.chars().skip(offset.trim().parse().ok()?).take(length.trim().parse().ok()?).collect())
}

fn posix_escape(text: &str) -> String {
    if text.is_empty() {
        return "''".to_owned();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("'\n'"),
            _ if c.is_ascii_alphanumeric() || "_-.,:+/@".contains(c) => escaped.push(c),
            _ => escaped.extend(['\\', c]),
        }
    }
    escaped
}
