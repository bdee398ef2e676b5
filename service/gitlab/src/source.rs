//! Which code a run is for. Only the submitter's context is read, which no file can change.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// The part of a payload's `context` that the gateway reads.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    predefined: Option<HashMap<String, String>>,
    variables: Option<HashMap<String, String>>,
    unverified_ref: Option<bool>,
    pub path: Option<String>,
}

/// All that selects a job's secrets.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Source {
    pub project: String,
    pub repository: Option<String>,
    /// Such as `refs/heads/main`. `None` if the code may not be that ref's, as in a merge request.
    pub verified_ref: Option<String>,
}

impl Context {
    /// A variable that is set and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.layers().find_map(|layer| layer.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    fn layers(&self) -> impl Iterator<Item = &HashMap<String, String>> {
        self.variables.iter().chain(&self.predefined)
    }

    fn is_for_merge_request(&self) -> bool {
        let is_sign = |(name, value): (&String, &String)| match name.as_str() {
            "CI_PIPELINE_SOURCE" => value.ends_with("_request_event"),
            name => {
                let prefixes = ["CI_MERGE_REQUEST_", "CI_EXTERNAL_PULL_REQUEST_"];
                !value.is_empty() && prefixes.iter().any(|prefix| name.starts_with(prefix))
            }
        };
        self.layers().flatten().any(is_sign)
    }

    pub fn source(&self, project: &str) -> Source {
        let tag = self.get("CI_COMMIT_TAG").map(|tag| format!("refs/tags/{tag}"));
        let branch = self.get("CI_COMMIT_BRANCH").map(|branch| format!("refs/heads/{branch}"));
        let is_verified = self.unverified_ref != Some(true) && !self.is_for_merge_request();
        Source {
            project: project.to_owned(),
            repository: self.get("CI_REPOSITORY_URL").map(str::to_owned),
            verified_ref: tag.or(branch).filter(|_| is_verified),
        }
    }
}
