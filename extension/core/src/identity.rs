//! What tells a run from the others of its project: its file, its event and its numbers.

use serde_json::Value;

use crate::budget;
use crate::submission::Context;

/// What a front end knows of a run's origin.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Runs are numbered apart for each of these.
    pub workflow: Option<String>,
    pub git_ref: Option<String>,
    pub sha: Option<String>,
    pub event: Option<String>,
    pub actor: Option<String>,
}

impl Identity {
    /// `name` is the file's own. `keys` are those of the ref, the commit, the event and the actor,
    /// as `find` knows them.
    pub fn new<'a>(
        name: Option<&str>,
        context: &Context,
        keys: [&str; 4],
        find: impl Fn(&str) -> Option<&'a str>,
    ) -> Self {
        let kept = |text: Option<&str>| {
            let text = text.filter(|text| !text.trim().is_empty())?;
            Some(budget::shortened(text.to_owned(), budget::IDENTITY_CHARS))
        };
        let path = context.values.get("path").and_then(Value::as_str);
        let [git_ref, sha, event, actor] = keys.map(|key| kept(find(key)));
        Self { workflow: kept(name).or_else(|| kept(path)), git_ref, sha, event, actor }
    }
}

/// What the database gives a run. Both are 0 where there is no run, as in `plan`.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunNumbers {
    pub id: i64,
    pub number: i64,
}

/// Gives the numbers that a run will have. This locks the run's project, so a front end asks as
/// late as it can, and only if its plan depends on them.
pub type Numbering<'a> = &'a mut dyn FnMut(&Identity) -> RunNumbers;
