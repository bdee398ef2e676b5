//! What a GitLab run stores. Rules, includes and `extends` were all settled at submission.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::{format_1, is_default, read_first_line, write};
use crate::error::Result;

/// The part of the run's context that is read after submission.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub variables: IndexMap<Rc<str>, Rc<str>>,
    pub predefined: IndexMap<Rc<str>, Rc<str>>,
    pub forwarded: IndexMap<Rc<str>, Forwarded>,
}

/// A variable that a trigger job passed on.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Forwarded {
    Text(Rc<str>),
    Long { value: Rc<str>, expand: bool },
}

/// What all jobs of the pipeline have in common.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeData<'a> {
    pub workflow: Workflow,
    #[serde(skip_serializing_if = "Variables::is_empty")]
    pub variables: Variables,
    /// The nodes whose outputs are a dotenv report, as rising ranges.
    #[serde(skip_serializing_if = "is_default")]
    pub dotenv: Vec<(usize, usize)>,
    /// `"name",` for every job. It is the text's second line, from which a claim cuts what it needs.
    #[serde(skip)]
    pub job_names: &'a str,
}

impl<'a> ScopeData<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        format_1::gitlab_scope(text).unwrap_or_else(|| {
            read_first_line(text).map(|(rest, job_names)| Self { job_names, ..rest })
        })
    }

    pub fn write(&self) -> String {
        [&write(self), "\n", self.job_names].concat()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Workflow {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

/// A job, under the rule that matched it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition<'a> {
    #[serde(skip_serializing_if = "is_default")]
    pub when: When,
    #[serde(skip_serializing_if = "is_default")]
    pub has_needs: bool,
    pub stage: Rc<str>,
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Option<Rc<str>>,
    /// Which top-level variables it takes.
    #[serde(skip_serializing_if = "is_default")]
    pub inherit: Inherit,
    #[serde(skip_serializing_if = "Variables::is_empty")]
    pub variables: Variables,
    #[serde(skip_serializing_if = "Variables::is_empty")]
    pub rule_variables: Variables,
    /// The job as its runner gets it. It is the text's second line.
    #[serde(skip)]
    pub body: &'a str,
}

impl<'a> Definition<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        read_first_line(text).map(|(rest, body)| Self { body, ..rest })
    }

    pub fn write(&self) -> String {
        [&write(self), "\n", self.body].concat()
    }
}

/// The fields of a `Definition` that decide whether its job runs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Admission {
    pub when: When,
    pub has_needs: bool,
}

impl Admission {
    pub fn read(definition: &str) -> Result<Self> {
        read_first_line(definition).map(|(admission, _)| admission)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LegData {
    pub identity: Identity,
    /// The jobs whose artifacts it takes, as ranges of bytes in `ScopeData::job_names`.
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: Vec<(usize, usize)>,
    /// What it was last played with.
    #[serde(skip_serializing_if = "Variables::is_empty")]
    pub played: Variables,
}

/// What tells one generated job from the others of its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub name: Rc<str>,
    /// `CI_NODE_INDEX` and `CI_NODE_TOTAL`, if the job has `parallel`.
    #[serde(skip_serializing_if = "is_default")]
    pub node: Option<(usize, usize)>,
    /// The same within its permutation, if the job has both a matrix and a count.
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    OnSuccess,
    OnFailure,
    Always,
    Manual,
    /// With its `start_in`, in seconds.
    Delayed(u32),
    Never,
}

pub type Variables = IndexMap<Rc<str>, Variable>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Rc<str>,
    /// It has `expand: false`.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
}

/// Which defaults, or which top-level variables, a job takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Inherit {
    #[default]
    All,
    Only(IndexSet<Rc<str>>),
}
