//! What a GitHub run stores. Parts of the user's file are kept as JSON, with their expressions unevaluated.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{format_1, is_default, read, read_first_line, write};
use crate::error::Result;

/// A job as it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition<'a> {
    /// How many of its node's `reads`, from the first, are direct needs.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: usize,
    /// A key of its legs reads `github.run_attempt`, and its strategy does not.
    #[serde(skip_serializing_if = "is_default")]
    pub varies_by_attempt: bool,
    /// The text of its `if`.
    #[serde(skip_serializing_if = "is_default")]
    pub condition: String,
    /// The line and column of `strategy`, if there is one, and then of each value in `body`.
    pub positions: Vec<(u32, u32)>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<&'a RawValue>,
    /// An object with all keys but `strategy`. It is the text's second line.
    #[serde(skip)]
    pub body: &'a str,
}

impl<'a> Definition<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        format_1::github_definition(text)
            .unwrap_or_else(|| read_first_line(text).map(|(rest, body)| Self { body, ..rest }))
    }

    pub fn write(&self) -> String {
        [&write(self), "\n", self.body].concat()
    }
}

/// What the jobs of the submitted file, or of one use of a reusable workflow, have in common.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeData<'a> {
    /// The top-level keys that a runner gets.
    #[serde(borrow)]
    pub workflow: Option<&'a RawValue>,
    /// `None` in the submitted file, whose inputs are the context's.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<&'a RawValue>,
    /// Each calling job's `uses`, `secrets`, `permissions` and `cache-mode`, outermost first.
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<&'a RawValue>,
    /// What the names of its jobs start with.
    #[serde(skip_serializing_if = "is_default")]
    pub name_prefix: String,
    /// The called files that lead here, outermost first.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    /// `on.workflow_call.outputs`.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<&'a RawValue>,
}

impl<'a> ScopeData<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        format_1::github_scope(text).unwrap_or_else(|| read(text))
    }
}

/// One leg's part in its job's `strategy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LegData {
    /// From 0.
    #[serde(skip_serializing_if = "is_default")]
    pub index: u32,
    /// The number of legs.
    pub total: u32,
    /// `None` if the job does not give it, as is `max_parallel`.
    #[serde(skip_serializing_if = "is_default")]
    pub fail_fast: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_parallel: Option<u32>,
}

impl Default for LegData {
    fn default() -> Self {
        Self { index: 0, total: 1, fail_fast: None, max_parallel: None }
    }
}

impl LegData {
    pub fn read(text: &str) -> Result<Self> {
        format_1::github_leg(text).unwrap_or_else(|| read(text))
    }
}
