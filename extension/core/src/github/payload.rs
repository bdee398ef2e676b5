//! Fills a runner's payload from stored text.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

use super::settings;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::front_end::Subject;
use crate::payload::{Payload, raw};
use crate::stored;
use crate::stored::github::{Definition, LegData, ScopeData};
use crate::submission::to_json;

/// A JSON object whose values stay text.
type Shallow<'a> = IndexMap<String, &'a RawValue>;

pub fn build(node: Subject, leg: &str, matrix: Option<&str>, context: &str) -> Result<String> {
    let (definition, scope) = (Definition::read(node.definition)?, ScopeData::read(node.scope)?);
    let (leg, matrix) = (LegData::read(leg)?, matrix.map(stored::read).transpose()?);
    let body = job_of_leg(&definition, leg, matrix)?;
    let needs = raw(&settings::results(node.reads.get(..definition.needs).unwrap_or(node.reads))?);
    let called_context = scope.inputs.map(|inputs| with_inputs(context, inputs)).transpose()?;
    let mut payload = Payload::new(Dialect::Github, stored::read_object(&body)?);
    payload.workflow = scope.workflow;
    payload.matrix = matrix;
    payload.strategy = Some(leg.strategy(matrix.is_some()));
    payload.needs = Some(&needs);
    payload.callers = Some(&scope.callers);
    payload.context =
        Some(called_context.as_deref().map_or_else(|| stored::read_object(context), Ok)?);
    Ok(to_json(&payload))
}

/// The job as its runner gets it. If it has a strategy, that gives only this leg.
pub fn job_of_leg<'a>(
    definition: &Definition<'a>,
    leg: LegData,
    matrix: Option<&RawValue>,
) -> Result<Cow<'a, str>> {
    Ok(match definition.strategy {
        Some(_) => with_strategy(definition.body, &pin(matrix, leg)?)?.into(),
        None => definition.body.into(),
    })
}

/// The job with its whole strategy, for one that has no legs yet.
pub fn job_as_written<'a>(definition: &Definition<'a>) -> Result<Cow<'a, str>> {
    Ok(match definition.strategy {
        Some(strategy) => with_strategy(definition.body, &strategy)?.into(),
        None => definition.body.into(),
    })
}

/// The strategy's `max-parallel`, if it is written as a number.
pub fn written_cap(definition: &Definition) -> Option<u32> {
    let strategy: Shallow = stored::read(definition.strategy?.get()).ok()?;
    strategy.get("max-parallel")?.get().parse().ok().filter(|cap| *cap > 0)
}

/// A strategy that expands to one combination.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Pinned<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix: Option<IndexMap<String, [&'a RawValue; 1]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fail_fast: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_parallel: Option<u32>,
}

fn pin<'a>(matrix: Option<&'a RawValue>, leg: LegData) -> Result<Pinned<'a>> {
    let axes = |matrix: &'a RawValue| {
        let values: Shallow = stored::read(matrix.get())?;
        // These two cannot be the names of axes.
        if values.contains_key("include") || values.contains_key("exclude") {
            return Ok(IndexMap::from([("include".to_owned(), [matrix])]));
        }
        Ok(values.into_iter().map(|(key, value)| (key, [value])).collect())
    };
    let LegData { fail_fast, max_parallel, .. } = leg;
    Ok(Pinned { matrix: matrix.map(axes).transpose()?, fail_fast, max_parallel })
}

fn with_strategy(body: &str, strategy: &impl Serialize) -> Result<String> {
    let rest = body
        .strip_prefix('{')
        .ok_or_else(|| Error::damaged("a job's definition is not an object"))?;
    let comma = if rest == "}" { "" } else { "," };
    Ok([r#"{"strategy":"#, &to_json(strategy), comma, rest].concat())
}

fn with_inputs<'a>(context: &'a str, inputs: &'a RawValue) -> Result<Box<RawValue>> {
    let mut context: Shallow = stored::read(context)?;
    context.insert("inputs".to_owned(), inputs);
    Ok(raw(&context))
}
