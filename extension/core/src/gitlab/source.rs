//! What a pipeline is for, as its predefined variables tell.

use super::request::Request;

/// Each of these tells a merge request from the others of its project.
const MERGE_REQUEST_IDS: [&str; 3] =
    ["CI_MERGE_REQUEST_IID", "CI_MERGE_REQUEST_REF_PATH", "CI_MERGE_REQUEST_ID"];
const SOURCE_PROJECT: &str = "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH";

impl Request<'_> {
    pub fn source(&self) -> &str {
        self.variable("CI_PIPELINE_SOURCE").unwrap_or("push")
    }

    pub fn is_child(&self) -> bool {
        self.source() == "parent_pipeline"
    }

    /// True of the children of a merge request's pipeline too.
    pub fn is_for_merge_request(&self) -> bool {
        self.source() == "merge_request_event"
            || self.is_child() && self.merge_request().or(self.variable(SOURCE_PROJECT)).is_some()
    }

    /// The name that pipelines share if the newer supersedes the older. A merge request's ref is its
    /// source branch, whose name the project and other forks may use too, so it gets a name that no
    /// ref can have. The upgrade from 0.1.0 spells these names as well.
    pub fn branch(&self) -> Option<String> {
        let name = self.variable("CI_COMMIT_REF_NAME")?;
        if !self.is_for_merge_request() {
            return Some(name.to_owned());
        }
        let fork = self.variable(SOURCE_PROJECT).unwrap_or_default();
        Some(match self.merge_request() {
            Some(id) => format!("merge request {id}"),
            None => format!("merge request {fork}:{name}"),
        })
    }

    fn merge_request(&self) -> Option<&str> {
        MERGE_REQUEST_IDS.into_iter().find_map(|name| self.variable(name))
    }
}
