//! The JSON that a runner gets, spliced from stored text.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

use super::settings;
use super::stored::{Definition, ScopeData};
use super::strategy::{Pacing, Place};
use crate::error::Result;
use crate::front_end::Subject;
use crate::stored;
use crate::submission::to_json;

/// A JSON object whose values stay text.
type Shallow<'a> = IndexMap<String, &'a RawValue>;

pub fn build(node: Subject, leg: &str, matrix: Option<&str>, context: &str) -> Result<String> {
    let (definition, scope) = (Definition::open(node.definition)?, ScopeData::open(node.scope)?);
    let place: Place = stored::read(leg)?;
    let pinned = if definition.has_strategy() {
        format!(r#""strategy":{},"#, pin(matrix, place.2)?)
    } else {
        String::new()
    };
    let needs = settings::results(node.reads.get(..definition.needs).unwrap_or(node.reads));
    let called_context = scope.inputs.map(|inputs| with_inputs(context, inputs)).transpose()?;
    #[rustfmt::skip]
    let parts = [
        r#"{"dialect":"github","definition":{"#, &pinned, definition.body.strip_prefix('{').unwrap_or_default(),
        r#","workflow":"#, scope.workflow,
        r#","matrix":"#, matrix.unwrap_or("null"),
        r#","strategy":"#, &to_json(&place.context(matrix.is_some())),
        r#","needs":"#, &to_json(&needs),
        r#","variables":{},"raw_variables":[],"dependencies":[],"callers":"#, scope.callers,
        r#","context":"#, called_context.as_deref().unwrap_or(context),
        "}",
    ];
    Ok(parts.concat())
}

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

/// A strategy that expands to this one combination.
fn pin(matrix: Option<&str>, Pacing(fail_fast, max_parallel): Pacing) -> Result<String> {
    let axes = |matrix| {
        let values: Shallow = stored::read(matrix)?;
        // These two cannot be the names of axes.
        if values.contains_key("include") || values.contains_key("exclude") {
            return Ok(IndexMap::from([("include".to_owned(), [stored::read(matrix)?])]));
        }
        Ok(values.into_iter().map(|(key, value)| (key, [value])).collect())
    };
    Ok(to_json(&Pinned { matrix: matrix.map(axes).transpose()?, fail_fast, max_parallel }))
}

fn with_inputs(context: &str, inputs: &str) -> Result<String> {
    let mut context: Shallow = stored::read(context)?;
    context.insert("inputs".to_owned(), stored::read(inputs)?);
    Ok(to_json(&context))
}
