//! How some jobs were reached: in the submitted file, or through callers of reusable workflows.

use super::document;
use super::expression::Value;
use super::job::Job;
use crate::yaml::Node;

#[derive(Clone, Default)]
pub struct Frame {
    pub inputs: Value,
    /// What the keys of its jobs start with.
    pub key_prefix: String,
    /// What the names of its jobs start with.
    pub name_prefix: String,
    /// The called files that lead here, outermost first.
    pub files: Vec<String>,
    /// Each calling job's `uses`, `secrets`, `permissions` and `cache-mode`, outermost first.
    pub callers: Vec<Node>,
}

impl Frame {
    /// The frame of the jobs in `file`, as one leg of `job` calls it.
    pub fn enter(&self, job: &Job, leg_name: &str, file: &str, inputs: Value) -> Self {
        let caller = document::select(&job.node, |key| {
            matches!(key, "uses" | "secrets" | "permissions" | "cache-mode")
        });
        Self {
            inputs,
            key_prefix: format!("{}{}/", self.key_prefix, job.id),
            name_prefix: format!("{leg_name} / "),
            files: [self.files.as_slice(), &[file.to_owned()]].concat(),
            callers: [self.callers.as_slice(), &[caller]].concat(),
        }
    }

    /// `None` in the submitted file.
    pub fn file(&self) -> Option<&str> {
        self.files.last().map(String::as_str)
    }
}
