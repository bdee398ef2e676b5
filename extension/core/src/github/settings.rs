//! What the submitter's context says, in the form that planning reads.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::expression::{Value, caseless};
use crate::error::Result;
use crate::front_end::Outcome;
use crate::outputs::{Named, as_text};
use crate::stored::Context;
use crate::stored::{Cause, Pack, Retry};
use crate::submission;

/// The most times that the context's `retry` may try a job again.
const MOST_RETRIES: u32 = 10;

pub struct Settings {
    github: Value,
    pub inputs: Value,
    vars: Value,
    /// The protected environments, with their case folded.
    protected: HashSet<String>,
    pack: HashMap<String, u32>,
    retry: HashMap<String, u32>,
}

/// Refuses a submission whose context has a value of the wrong type.
pub fn check(context: &Context) -> Result<()> {
    for key in ["github", "inputs", "vars"] {
        submission::setting(context, key, "a JSON object", Json::as_object)?;
    }
    submission::numbers_by_job(context, "retry", 0..=MOST_RETRIES)?;
    submission::texts(context, "protected_environments", "a list of names")?;
    submission::texts(context, "changes", "a list of paths")?;
    submission::setting(context, "path", "text", Json::as_str).map(drop)
}

/// Fills in `github.workflow`, which is what keeps the concurrency groups of two files apart.
pub fn name_workflow(context: &mut Context, name: Option<&str>) {
    let name = name.filter(|name| !name.trim().is_empty()).map(Json::from);
    let Some(name) = name.or_else(|| context.get("path").cloned()) else { return };
    if let Json::Object(github) = context.entry("github").or_insert_with(|| serde_json::json!({})) {
        let is_given =
            |(key, value): (&String, &Json)| caseless::equal(key, "workflow") && !value.is_null();
        if !github.iter().any(is_given) {
            github.insert("workflow".to_owned(), name);
        }
    }
}

impl Settings {
    pub fn new(context: &Context) -> Self {
        Self::adding(context, &Context::new())
    }

    /// With more entries for `github` than the context has.
    pub fn adding(context: &Context, github: &Context) -> Self {
        let entries = |key: &str| context.get(key).and_then(Json::as_object).into_iter().flatten();
        let typed =
            |key| Value::object(entries(key).map(|(name, value)| (name.as_str(), value.into())));
        let by_key = |name| {
            let number = |value: &Json| value.as_u64()?.try_into().ok();
            entries(name).filter_map(|(key, value)| Some((key.clone(), number(value)?))).collect()
        };
        let protected = context.get("protected_environments").and_then(Json::as_array);
        Self {
            github: Value::object(
                entries("github").chain(github).map(|(name, value)| (name.as_str(), value.into())),
            ),
            inputs: typed("inputs"),
            vars: texts(entries("vars")),
            protected: protected
                .into_iter()
                .flatten()
                .filter_map(Json::as_str)
                .map(caseless::fold)
                .collect(),
            pack: by_key("pack"),
            retry: by_key("retry"),
        }
    }

    /// `github`, `inputs` and `vars`, then one more: `needs`, or a called workflow's `jobs`.
    pub fn contexts(&self, inputs: &Value, results: Value) -> Vec<Value> {
        vec![self.github.clone(), inputs.clone(), self.vars.clone(), results]
    }

    /// Every event has a ref, so a context without one describes none.
    pub fn has_ref(&self) -> bool {
        self.github.get("ref").is_some_and(Value::is_truthy)
    }

    pub fn is_protected(&self, environment: &str) -> bool {
        self.protected.contains(&caseless::fold(environment))
    }

    pub fn retry(&self, key: &str) -> Retry {
        let causes = vec![Cause::Reported, Cause::RunnerLost];
        let times = self.retry.get(key).filter(|&&times| times > 0);
        times.map(|&max| Retry { max, causes, ..Retry::default() }).unwrap_or_default()
    }

    pub fn pack(&self, key: &str, environment: Option<String>) -> Option<Pack> {
        self.pack.get(key).map(|size| Pack {
            size: *size,
            environment: environment.map(|name| name.to_lowercase()),
            next: None,
        })
    }
}

/// `vars` are text, whatever JSON they came as.
fn texts<'a>(entries: impl Iterator<Item = (&'a String, &'a Json)>) -> Value {
    let text = |value: &Json| match value {
        Json::String(text) => text.as_str().into(),
        Json::Null => "".into(),
        other => other.to_string().as_str().into(),
    };
    Value::object(entries.map(|(name, value)| (name.as_str(), text(value))))
}

/// A job's id within its own file: its key without its callers.
pub fn job_id(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

/// The `needs` context, or a called workflow's `jobs`.
pub fn results(outcomes: &[Outcome]) -> Result<Value> {
    let mut names = 0;
    let entries = outcomes.iter().map(|outcome| {
        let result = outcome.result.map_or(Value::Null, |result| result.as_str().into());
        let mut named = Named::new();
        outcome.outputs.merge_into(&mut named, &mut names)?;
        let texts = named.iter().map(|(name, value)| Ok((&**name, Value::from(&*as_text(value)?))));
        let outputs = Value::object(texts.collect::<Result<Vec<_>>>()?);
        Ok((job_id(&outcome.key), Value::object([("result", result), ("outputs", outputs)])))
    });
    Ok(Value::object(entries.collect::<Result<Vec<_>>>()?))
}
