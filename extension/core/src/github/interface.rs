//! What a reusable workflow declares under `on.workflow_call`: its inputs and outputs.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::document::{self, is_null};
use super::expression::caseless::{Key, Lookup};
use super::expression::{Grammar, Object, Value};
use super::field::{self, Field};
use super::job::Job;
use super::library::Uses;
use super::reader::Reader;
use super::shape::Shape;
use crate::budget::Budget;
use crate::error::{Result, quote, suggest};
use crate::yaml::Node;

const OUTPUT: Grammar = Grammar::of(&["github", "inputs", "vars", "jobs"]);

#[derive(Default)]
pub struct Interface {
    inputs: IndexMap<Key, Input>,
    /// As written; `read_outputs` reads it again when the workflow's jobs have ended.
    pub outputs: Option<Node>,
}

struct Input {
    shape: &'static Shape,
    required: bool,
    default: Option<Field>,
}

impl Interface {
    pub fn read(root: &Node, reader: &mut Reader) -> Result<Option<Self>> {
        let Some(on) = document::get(root, "on") else { return Ok(None) };
        let Some(call) = document::get(on, "workflow_call") else {
            return Ok(document::one_or_many(on)
                .iter()
                .any(|event| document::key(event) == "workflow_call")
                .then(Self::default));
        };
        let mut interface = Self::default();
        if is_null(call) {
            return Ok(Some(interface));
        }
        reader.keywords(call, "workflow_call", &["inputs", "outputs", "secrets"])?;
        let section = |name| document::get(call, name).filter(|node| !is_null(node));
        for (key, input) in section("inputs")
            .map(|inputs| reader.mapping(inputs, "inputs"))
            .transpose()?
            .unwrap_or_default()
        {
            interface
                .inputs
                .insert(Key::from(&*document::key(key)), Input::read(key, input, reader)?);
        }
        interface.outputs = section("outputs").cloned();
        interface.outputs.as_ref().map(|outputs| read_outputs(outputs, reader)).transpose()?;
        Ok(Some(interface))
    }

    pub fn defaults(&self) -> impl Iterator<Item = &Field> {
        self.inputs.values().filter_map(|input| input.default.as_ref())
    }

    /// Checks a caller's `with`, as far as that can be done without evaluating it.
    pub fn check(&self, caller: &Job, uses: &Uses, reader: &mut Reader) -> Result<()> {
        reader.budget.step(8 * (caller.with.len() + self.inputs.len()))?;
        let file = quote(&uses.file);
        for argument in &caller.with {
            match (self.inputs.get(&Lookup(&argument.name)), argument.value.constant()) {
                (Some(input), Some(value)) => {
                    reader.keep(
                        input.shape.check(value).map_err(|error| argument.value.blame(error)),
                    )?;
                }
                (Some(_), None) => {}
                (None, _) => {
                    let choices = suggest(&argument.name, self.inputs.keys().map(|key| &*key.0));
                    reader.report(
                        argument.at,
                        format!("{file} declares no input {}; {choices}", quote(&argument.name)),
                    )?;
                }
            }
        }
        let given: IndexSet<Key> =
            caller.with.iter().map(|argument| Key(argument.name.clone())).collect();
        for (name, _) in
            self.inputs.iter().filter(|(name, input)| input.required && !given.contains(*name))
        {
            reader.report(
                uses.at,
                format!("{file} requires the input {}; add it under \"with\"", quote(&name.0)),
            )?;
        }
        Ok(())
    }

    /// The `inputs` that one leg of a caller gives. `contexts` are those of the caller's leg.
    pub fn bind(
        &self,
        caller: &Job,
        file: &str,
        contexts: &[Value],
        budget: &Budget,
    ) -> Result<Value> {
        let given: IndexMap<Key, &Field> = caller
            .with
            .iter()
            .map(|argument| (Key(argument.name.clone()), &argument.value))
            .collect();
        let bind = |(name, input): (&Key, &Input)| {
            let value = match (given.get(name), &input.default, input.shape) {
                (Some(argument), ..) => input.evaluate(argument, contexts, budget)?,
                (_, Some(default), _) => input
                    .evaluate(default, contexts, budget)
                    .map_err(|error| error.in_file(file))?,
                (_, _, Shape::Number) => Value::Number(0.0),
                (_, _, Shape::Bool) => Value::Bool(false),
                _ => "".into(),
            };
            budget.build(size_of::<(Key, Value)>() + name.0.len() + value.text().len())?;
            Ok((name.clone(), value))
        };
        Ok(Value::Object(Rc::new(self.inputs.iter().map(bind).collect::<Result<Object>>()?)))
    }
}

impl Input {
    fn read(key: &Node, node: &Node, reader: &mut Reader) -> Result<Self> {
        let what = format!("the input {}", quote(&document::key(key)));
        reader.keywords(node, &what, &["type", "description", "required", "default"])?;
        let written = document::get(node, "type");
        let shape = match written.map(document::key).as_deref() {
            Some("string") => &Shape::Text,
            Some("number") => &Shape::Number,
            Some("boolean") => &Shape::Bool,
            other => {
                let found = other
                    .map_or("no type".to_owned(), |other| format!("the type {}", quote(other)));
                reader.report(
                    written.unwrap_or(key).at,
                    format!("{what} has {found}; expected string, number or boolean"),
                )?;
                &Shape::Any
            }
        };
        let required = Field::read_in(node, "required", &Shape::Bool, Grammar::of(&[]), reader)?;
        let default = document::get(node, "default").map(|default| {
            Field::read(&format!("the default of {what}"), default, shape, field::WORKFLOW, reader)
        });
        Ok(Self {
            shape,
            required: required.as_ref().and_then(Field::constant).is_some_and(Value::is_truthy),
            default: default.transpose()?,
        })
    }

    fn evaluate(&self, field: &Field, contexts: &[Value], budget: &Budget) -> Result<Value> {
        field.evaluate(contexts, budget, |value| match self.shape {
            Shape::Text => Ok(Value::Text(value.text().into())),
            // `Interface::check` or `Input::read` judged a constant at submission.
            _ if field.constant().is_some() => Ok(value.clone()),
            shape => shape.check(value).map(|()| value.clone()),
        })
    }
}

/// Each output's name and value, which reads `github`, `inputs`, `vars` and `jobs`.
pub fn read_outputs(outputs: &Node, reader: &mut Reader) -> Result<Vec<(String, Field)>> {
    let mut fields = Vec::new();
    for (key, output) in reader.mapping(outputs, "outputs")? {
        let name = document::key(key).into_owned();
        let what = format!("the output {}", quote(&name));
        reader.keywords(output, &what, &["value", "description"])?;
        match document::get(output, "value") {
            Some(value) => {
                fields.push((name, Field::read(&what, value, &Shape::Text, OUTPUT, reader)?))
            }
            None => reader.report(key.at, format!("{what} has no \"value\""))?,
        }
    }
    Ok(fields)
}
