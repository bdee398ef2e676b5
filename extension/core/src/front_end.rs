//! What the engine asks of a front end while a run goes on.

use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::error::{Error, Kind, Result};
pub use crate::outputs::Outputs;
use crate::plan::Legs;
use crate::stored::{self, Follow};
use crate::submission::Files;

/// How something ended. The combined result of several is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Skipped,
    Success,
    Cancelled,
    Failure,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Success => "success",
            Self::Cancelled => "cancelled",
            Self::Failure => "failure",
        }
    }
}

/// A node as its dependents see it. Allowed failures count as successes.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub key: String,
    /// `None` while it has not ended.
    pub result: Option<Ending>,
    /// Merged over its legs: for each name, the last value that was not empty.
    pub outputs: Outputs,
}

/// What a node's predecessors came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upstream {
    /// The combined result of its direct predecessors; `None` if it has none.
    pub combined: Option<Ending>,
    /// Some ancestor in its scope did not succeed.
    pub any_unsuccessful: bool,
    /// Some ancestor in its scope failed.
    pub any_failed: bool,
}

/// A node, as the front end planned it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject<'a> {
    pub key: &'a str,
    /// `Scope::data`.
    pub scope: &'a str,
    pub definition: &'a str,
    /// One for each of `Node::reads`, in that order.
    pub reads: &'a [Outcome],
    /// Only with a question about one job: its labels, and the outputs of each of its dependencies
    /// that `gives_variables`, in the order of the run's nodes.
    pub labels: &'a [String],
    pub inherited: &'a [Outputs],
    /// Only for the payload of a piece that has `workspace_ids`: what its run has reported on them.
    pub results: Option<&'a [WorkspaceResult]>,
}

/// What a piece reported on one of its workspaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceResult {
    pub workspace: stored::WorkspaceId,
    pub step: i32,
    /// Its place among the workspaces of its piece, from 1.
    pub ordinal: i32,
    pub result: Ending,
    /// JSON text.
    pub outputs: Option<String>,
}

/// What the holder of a job gives to start a run in its place.
pub struct ChildRequest<'a> {
    /// The job's own run.
    pub parent_run: i64,
    pub workflow: &'a str,
    pub context: stored::Context,
    /// The run is for the job's own project.
    pub is_nested: bool,
    /// False of a runner with a key, which must not choose the code that the run is taken for.
    pub is_trusted: bool,
}

/// The whole context of that run, and how the job follows it.
pub struct Downstream {
    pub context: stored::Context,
    pub follow: Follow,
}

/// A node that a job takes files or values from.
#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    /// An index into the run's own scope.
    pub node: usize,
    pub gives_variables: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// With the reason, as a clause: `its condition "…" is false`. In a cancelled scope the node
    /// ends `cancelled` instead.
    Skip(String),
}

/// One run's front end, opened on its stored context for the length of a call.
///
/// Outside a re-run, an `Err` never aborts that call: it fails the node or the caller with its message.
pub trait FrontEnd {
    /// Does this node run? Asked again, with `cancelled`, for an open node that `outlives_cancel`.
    fn admit(
        &self,
        node: Subject,
        upstream: Upstream,
        cancelled: bool,
        budget: &Budget,
    ) -> Result<Verdict>;

    /// The real legs of a `late` node, at least one. A re-run also asks it of a node of callers.
    fn expand(
        &self,
        node: Subject,
        _files: &dyn Fn() -> Result<Files>,
        _budget: &Budget,
    ) -> Result<Legs> {
        Err(Error::invalid("this job has nothing to expand").in_job(node.key))
    }

    /// Whether the node uses any of a re-run's new files. An `Err` refuses that re-run.
    fn uses_files(&self, _node: Subject, _files: &Files, _budget: &Budget) -> Result<bool> {
        Err(Error::invalid("a run of this dialect cannot be re-run with new files"))
    }

    /// The outputs of a caller, from every node of its scope, in order.
    fn scope_outputs(&self, _scope: &str, _nodes: &[Outcome], _budget: &Budget) -> Result<Outputs> {
        Ok(Outputs::default())
    }

    /// The JSON that a runner gets. This is on the claim's path: splice stored text, parse little.
    /// A piece is asked with only its `leg`, its `results` and, if it `has_context`, its `scope`.
    fn payload(&self, node: Subject, leg: &str, matrix: Option<&str>) -> Result<String>;

    /// The nodes whose jobs the payload's `dependencies` names, in that order.
    fn dependencies(&self, _node: Subject, _leg: &str) -> Result<Vec<Dependency>> {
        Ok(Vec::new())
    }

    fn downstream(
        &self,
        _node: Subject,
        _leg: &str,
        _matrix: Option<&str>,
        _request: ChildRequest,
        _budget: &Budget,
    ) -> Result<Downstream> {
        Err(Error::new(Kind::Conflict, "only a trigger job of a GitLab pipeline starts a run"))
    }

    /// A leg's data once it is played with these variables, if that differs. They are a JSON object,
    /// and replace those of an earlier play.
    fn played(
        &self,
        _node: Subject,
        _leg: &str,
        variables: Option<&str>,
    ) -> Result<Option<String>> {
        let refusal = || Error::invalid("only a manual job of a GitLab pipeline takes variables");
        variables.map_or(Ok(None), |_| Err(refusal()))
    }

    /// Whether a `late` node is expanded again when only some of its legs are re-run. It must then
    /// give the same legs, though their names, labels and policies may differ.
    fn varies_by_attempt(&self, _node: Subject) -> Result<bool> {
        Ok(false)
    }

    /// The context that a re-run has, if it differs.
    fn rerun_context(&self) -> Result<Option<String>> {
        Ok(None)
    }
}
