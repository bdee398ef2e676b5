//! Gives each input that a header declares its value: converted to its type, checked, or by default.

use std::collections::HashSet;

use super::expression::{Expression, Operand};
use super::placeholders;
use super::request::{Request, from_json};
use super::value::{Data, Map, Value, bare};
use super::variables::Layers;
use crate::error::{Error, Kind, Result, quote, suggest};
use crate::submission::{self, to_json};

type Blame = fn(Error) -> Error;

/// The values that the context, or an `include`, passes to a file.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub inputs: Option<&'a Value>,
    /// Marks an error as the fault of whoever passed them.
    pub blame: Blame,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    String,
    Number,
    Boolean,
    Array,
}

const TYPES: [(&str, Type); 4] = [
    ("string", Type::String),
    ("number", Type::Number),
    ("boolean", Type::Boolean),
    ("array", Type::Array),
];

/// The value of every declared input.
pub fn bind(declared: &Map, given: Given, request: &Request) -> Result<Map> {
    let none = Map::new();
    let passed = given.inputs.map_or(Ok(&none), |inputs| inputs.map("inputs"))?;
    let inputs = declared.iter().map(|(name, spec)| Ok((name, Input::parse(name, spec, request)?)));
    let inputs = inputs.collect::<Result<indexmap::IndexMap<_, _>>>()?;
    // As in GitLab, a rule sees all that was passed, and the defaults of the inputs above its own.
    let mut bound = Map::new();
    for (name, value) in passed {
        let input = inputs.get(name).ok_or_else(|| {
            let advice = suggest(name, declared.keys().map(|name| &**name));
            (given.blame)(value.error(format!(
                "unknown input arguments: {} is not defined in the file's `spec:inputs`; {advice}",
                bare(name)
            )))
        })?;
        if !value.is_null() {
            let value = input.convert(value, "provided value").map_err(given.blame)?;
            bound.insert(name.clone(), value);
        }
    }
    for (name, input) in inputs {
        let choices = input.choices(declared, &bound)?;
        let default = choices.map(|choices| input.default(choices)).transpose()?.flatten();
        match bound.get(name) {
            Some(value) => input.check(value, "provided value", choices, given.blame)?,
            None => {
                // An input with rules is optional, also when none of them holds.
                let unset = input.spec.get("rules").map(|rules| rules.with(Data::Null));
                let value = default.or(unset).ok_or_else(|| {
                    (given.blame)(input.spec.error(format!(
                        "{}: required value has not been provided; pass it in `inputs`, or give it a default",
                        input.title
                    )))
                })?;
                bound.insert(name.clone(), value);
            }
        }
    }
    Ok(bound)
}

struct Input<'a> {
    /// How messages name it.
    title: String,
    spec: &'a Value,
    kind: Type,
    request: &'a Request<'a>,
}

impl<'a> Input<'a> {
    fn parse(name: &str, spec: &'a Value, request: &'a Request<'a>) -> Result<Self> {
        let title = format!("`{}` input", bare(name));
        spec.charge(0, request.budget)?;
        request.budget.build(size_of::<Self>() + title.len())?;
        if !spec.is_null() {
            let keys = ["default", "type", "options", "regex", "description", "rules"];
            spec.check_keys(&title, &keys)?;
        }
        if let Some(other) = spec.get("rules").and(spec.get("default").or(spec.get("options"))) {
            return Err(other.error(format!(
                "{title}: these keys cannot be used together: `rules`, and `default` or `options`; move those into a rule"
            )));
        }
        let kind = spec.read("type", |written| written.choice("an input's type", &TYPES))?;
        Ok(Self { title, spec, kind: kind.unwrap_or(Type::String), request })
    }

    /// What has the `default` and the `options`: the input itself, or its first rule that holds.
    fn choices(&self, declared: &Map, bound: &Map) -> Result<Option<&'a Value>> {
        let Some(rules) = self.spec.get("rules") else { return Ok(Some(self.spec)) };
        let lookup = |name: &str| {
            if !declared.contains_key(name) {
                let advice = suggest(name, declared.keys().map(|name| &**name));
                return Err(Error::invalid(format!(
                    "{}: a rule references undefined inputs: {}; {advice}",
                    self.title,
                    bare(name)
                )));
            }
            let Some(value) = bound.get(name) else { return Ok(Operand::Null) };
            value.charge(0, self.request.budget)?;
            Ok(match value.data {
                Data::Null => Operand::Null,
                Data::Bool(flag) => Operand::Bool(flag),
                _ => Operand::Text(placeholders::text(value)),
            })
        };
        let holds = |condition: &Value| {
            Expression::parse_with_inputs(condition.text("if")?, &lookup, self.request)
                .and_then(|expression| expression.holds(&Layers::default(), self.request))
                .map_err(|error| condition.origin.locate(error))
        };
        let mut first = None;
        // Every rule is read, so that a mistake in one does not wait for the values that reach it.
        for rule in rules.as_list().ok_or_else(|| rules.expected("rules", "an array"))? {
            rule.check_keys("an input's rule", &["if", "options", "default"])?;
            if self.default(rule)?.is_none() {
                return Err(rule.error(format!(
                    "{}: a rule must define a `default`, which is one of its `options` if it has any",
                    self.title
                )));
            }
            if rule.read("if", holds)?.unwrap_or(true) {
                first = first.or(Some(rule));
            }
        }
        Ok(first)
    }

    /// The `default` of the input or of a rule. A null is one too, and stays null.
    fn default(&self, choices: &Value) -> Result<Option<Value>> {
        match choices.as_map().and_then(|keys| keys.get("default")) {
            Some(written) if !written.is_null() => {
                let value = self.convert(written, "default value")?;
                self.check(&value, "default value", Some(choices), Error::of_file)?;
                Ok(Some(value))
            }
            other => Ok(other.cloned()),
        }
    }

    /// A string input takes the text of another value, and the other types read a string as JSON.
    fn convert(&self, value: &Value, role: &str) -> Result<Value> {
        value.charge(0, self.request.budget)?;
        let data = match (&value.data, self.kind) {
            (Data::Map(_) | Data::Reference(_), _) => Data::Null,
            (_, Type::String) => Data::Text(placeholders::text(value)),
            (Data::Text(text), _) => {
                match submission::json("an input", text, self.request.budget) {
                    Ok(json) => from_json(&json, &value.origin).data,
                    Err(error) if error.kind == Kind::Limit => {
                        return Err(value.origin.locate(error));
                    }
                    Err(_) => Data::Null,
                }
            }
            (other, _) => other.clone(),
        };
        let expected = match (&data, self.kind) {
            (Data::Text(_), Type::String)
            | (Data::Int(_) | Data::Float(_), Type::Number)
            | (Data::Bool(_), Type::Boolean)
            | (Data::List(_), Type::Array) => return Ok(value.with(data)),
            (_, Type::String) => "a string",
            (_, Type::Number) => "a number",
            (_, Type::Boolean) => "a boolean",
            (_, Type::Array) => "an array",
        };
        let (title, found) = (&self.title, value.describe());
        Err(value.error(format!("{title}: {role} is not {expected}; found {found}")))
    }

    /// Checks a converted value against the `options` of `choices`, and the input's `regex`.
    fn check(
        &self,
        value: &Value,
        role: &str,
        choices: Option<&Value>,
        blame: Blame,
    ) -> Result<()> {
        let (title, request) = (&self.title, self.request);
        if let Some(options) = choices.and_then(|choices| choices.get("options")) {
            let listed =
                options.as_list().ok_or_else(|| options.expected("options", "an array"))?;
            let key = |item: &Value| match self.kind {
                Type::String => placeholders::text(item).to_string(),
                _ => to_json(item),
            };
            let allowed: HashSet<String> = listed.iter().map(key).collect();
            if let Some(other) = value.one_or_many().iter().find(|it| !allowed.contains(&key(it))) {
                let (other, options) = (other.describe(), bare(&to_json(options)));
                return Err(blame(value.error(format!(
                    "{title}: {role}, {other}, cannot be used because it is not in the list of allowed options {options}"
                ))));
            }
        }
        if let Some(regex) = self.spec.get("regex") {
            let text = value.as_text().ok_or_else(|| {
                regex.error("RegEx validation can only be used with string inputs")
            })?;
            let source = regex.text("regex")?;
            let pattern =
                request.patterns.regex(source, "").map_err(|error| regex.origin.locate(error))?;
            if !pattern.finds(text, request.budget)? {
                return Err(blame(value.error(format!(
                    "{title}: {role} does not match required RegEx pattern {}; found {}",
                    quote(source),
                    quote(text)
                ))));
            }
        }
        Ok(())
    }
}
