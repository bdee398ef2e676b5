//! The JSON that a runner gets with a job. Every dialect gives the same keys.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::dialect::Dialect;
use crate::error::Error;
use crate::submission::to_json;

/// This is on the claim's path, so its large parts are stored text that is checked and copied, never parsed.
#[derive(Serialize)]
pub struct Payload<'a> {
    dialect: &'static str,
    definition: &'a RawValue,
    #[serde(serialize_with = "or_empty_object")]
    pub workflow: Option<&'a RawValue>,
    pub matrix: Option<&'a RawValue>,
    #[serde(serialize_with = "or_empty_object")]
    pub strategy: Option<Strategy>,
    #[serde(serialize_with = "or_empty_object")]
    pub needs: Option<&'a RawValue>,
    pub variables: IndexMap<&'a str, &'a str>,
    pub raw_variables: Vec<&'a str>,
    #[serde(serialize_with = "or_empty_list")]
    pub dependencies: Option<&'a RawValue>,
    /// Only GitHub has this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<&'a [&'a RawValue]>,
    #[serde(serialize_with = "or_empty_object")]
    pub context: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Strategy {
    pub fail_fast: bool,
    /// From 0.
    pub job_index: u32,
    pub job_total: u32,
    pub max_parallel: u32,
}

impl<'a> Payload<'a> {
    /// A payload whose other keys are empty.
    pub fn new(dialect: Dialect, definition: &'a RawValue) -> Self {
        Self {
            dialect: dialect.as_str(),
            definition,
            workflow: None,
            matrix: None,
            strategy: None,
            needs: None,
            variables: IndexMap::new(),
            raw_variables: Vec::new(),
            dependencies: None,
            callers: None,
            context: None,
        }
    }
}

/// The keys that come from a job's rows, whatever its dialect.
#[derive(Serialize)]
pub struct JobKeys<'a> {
    pub labels: &'a [String],
    pub timeout_seconds: Option<u32>,
    pub dependency_jobs: &'a [DependencyJob],
}

#[derive(Serialize)]
pub struct DependencyJob {
    pub job: i64,
    pub name: String,
    /// Its last attempt to have ended, or 0.
    pub attempt: i32,
}

impl JobKeys<'_> {
    /// Adds them to what a front end wrote.
    pub fn add_to(&self, mut payload: String) -> crate::error::Result<String> {
        let keys = to_json(self);
        let (Some('}'), Some(keys)) = (payload.pop(), keys.strip_prefix('{')) else {
            return Err(Error::damaged("a payload is not an object"));
        };
        payload.extend([",", keys]);
        Ok(payload)
    }
}

/// The JSON of a value whose maps all have text keys, which cannot fail.
pub fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

fn or_empty_object<S: Serializer>(
    value: &Option<impl Serialize>,
    to: S,
) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => value.serialize(to),
        None => to.collect_map(std::iter::empty::<(&str, ())>()),
    }
}

fn or_empty_list<S: Serializer>(value: &Option<&RawValue>, to: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => value.serialize(to),
        None => to.collect_seq(std::iter::empty::<()>()),
    }
}
