//! What every front end produces and the engine runs: nodes, their legs, and what waits for what.

use serde::Serialize;

use crate::error::Error;
use crate::identity::Identity;
use crate::stored::{Concurrency, Policy, Rules};

/// JSON text that a front end wrote for itself. The engine stores it and hands it back unread.
pub type Opaque = String;

#[derive(Debug, Default)]
pub struct Plan {
    pub name: Option<String>,
    pub identity: Identity,
    pub rules: Rules,
    /// Groups that the run holds from before its first job to its end.
    pub concurrency: Vec<Concurrency>,
    /// Some leg has a concurrency group or a lock, or may get one when it is expanded later.
    pub legs_use_groups: bool,
    /// Its jobs are offered by their `Leg::path`, and not only as written.
    pub is_reordered: bool,
    /// With no nodes, the run is `skipped`.
    pub scope: Scope,
}

/// The nodes of a run, or of one use of a reusable workflow. Indexes are local to the scope.
#[derive(Debug, Default)]
pub struct Scope {
    pub data: Opaque,
    pub definitions: Vec<Opaque>,
    /// In the order that jobs are listed in. `waits_for` may point forward, but has no cycle.
    pub nodes: Vec<Node>,
}

/// The unit that waits and is waited for. It ends when all its legs have.
#[derive(Debug, Default)]
pub struct Node {
    /// The `key` of its jobs. Several nodes may share one.
    pub key: String,
    /// `None` makes a barrier: it has no legs, and ends with its predecessors' combined result.
    pub definition: Option<usize>,
    /// Without repeats.
    pub waits_for: Vec<usize>,
    /// Ancestors whose outcomes the front end wants with every question and payload.
    pub reads: Vec<usize>,
    /// Decide as soon as one predecessor ends `skipped`, with `skipped` as the combined result.
    pub skips_early: bool,
    /// It may run although its scope was cancelled, so `admit` is asked. Others are just cancelled.
    pub outlives_cancel: bool,
    /// `legs` is provisional: once the node is admitted, `expand` gives the real ones.
    pub late: bool,
    pub legs: Legs,
    /// Set by `critical_path`: the longest path that follows it, unless its legs stay as written.
    pub seconds_after: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Legs {
    /// The most legs that may run at once. For pieces, the most batches open in the run.
    pub max_parallel: Option<u32>,
    pub fail_fast: bool,
    pub legs: Vec<Leg>,
}

#[derive(Debug, Default)]
pub struct Leg {
    /// Its place among the jobs of its key, from 1.
    pub number: u32,
    pub name: String,
    /// It stands for legs that are not known yet, or that could not be made.
    pub placeholder: bool,
    /// JSON text.
    pub matrix: Option<String>,
    /// As written; the engine folds their case.
    pub labels: Vec<String>,
    pub environment: Option<String>,
    pub stage: Option<Stage>,
    /// For a piece, and for the placeholder of a step.
    pub step: Option<u32>,
    /// The leg fails with this if its node is admitted.
    pub error: Option<Error>,
    pub policy: Policy,
    pub data: Opaque,
    /// Makes the leg a caller, which runs these nodes. It cannot be claimed and is not listed.
    pub scope: Option<Scope>,
    /// Set by `critical_path`: how long it is expected to take, or 0 if it must keep its place.
    pub seconds: f64,
    /// Set by `critical_path`: the whole seconds from its start to its run's end.
    pub path: f64,
}

/// Where a leg of the run's own scope stands on its page. The engine goes by `Node::waits_for` alone.
#[derive(Debug)]
pub struct Stage {
    pub name: String,
    pub index: i32,
    /// A node of each key that it needs, or `None` if it waits for the earlier stages.
    pub needs: Option<Vec<usize>>,
}

/// What a front end must know of a run's nodes to add one after them.
#[derive(Debug, Default)]
pub struct Tail {
    pub nodes: usize,
    pub last_defined: Option<LastDefined>,
}

/// The last node that is no barrier.
#[derive(Debug)]
pub struct LastDefined {
    pub index: usize,
    pub definition: std::rc::Rc<str>,
    pub reads: Vec<usize>,
}

/// Whether a list of jobs has their definitions, which cost as much as their text for each leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definitions {
    Omit,
    Include,
}

/// One row of `legwork.plan`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Listed {
    pub key: String,
    pub name: String,
    pub matrix: Option<serde_json::Value>,
    pub variables: indexmap::IndexMap<String, String>,
    pub labels: Vec<String>,
    pub needs: Vec<String>,
    pub dependencies: Vec<String>,
    pub deferred: bool,
    pub error: Option<Error>,
    #[serde(skip)]
    pub details: Details,
}

/// The columns that `legwork.plan_details` adds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub stage: Option<String>,
    pub stage_index: Option<i32>,
    pub waits_for_stages: bool,
    pub condition: Option<String>,
    pub max_parallel: Option<u32>,
    /// JSON text.
    pub definition: Option<String>,
}
