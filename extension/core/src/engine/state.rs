//! The rows that the engine reads and writes.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use super::job_state::State;
use crate::front_end::{Ending, Upstream};
pub use crate::stored::Scope;
use crate::stored::{Load, Policy, Rules};

pub type ProjectId = i64;
pub type RunId = i64;
pub type JobId = i64;
pub type BatchId = i64;
/// Counted within a run, as are texts.
pub type NodeId = i32;
pub type TextId = i32;
pub type NodeKey = (RunId, NodeId);
/// A set of labels, by its `Labels::id`.
pub type LabelSet = i64;

pub const CONTEXT: TextId = 0;
pub const FILES: TextId = 1;
/// Where a step's forecast is kept.
pub fn forecast_text(node: NodeId) -> TextId {
    -1 - node
}
/// The label set that no runner covers. A piece that is reserved for a batch waits in it.
pub const RESERVED: LabelSet = 0;

/// Microseconds on the database's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn after(self, seconds: impl Into<f64>) -> Self {
        const CENTURY: f64 = 100.0 * 365.0 * 86_400.0;
        Self(self.0 + (seconds.into().min(CENTURY) * 1e6) as i64)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub project: ProjectId,
    pub project_name: String,
    pub dialect: String,
    /// The `stored::FORMAT` of the release that submitted it.
    pub format: i32,
    pub priority: i32,
    pub rules: Rc<Rules>,
    /// `None` unless it was submitted with `hold`.
    pub approval: Option<Approval>,
    /// The caller that runs the submitted file.
    pub root: JobId,
    /// The job that started it.
    pub parent: Option<JobId>,
    pub created_at: Time,
    /// Where in the feed the run's next events go; see `Attempt::feed_position`.
    pub feed_position: i64,
    pub status: Status,
    pub error: Option<String>,
    pub attempt: i32,
    pub sealed: bool,
    pub next_node: NodeId,
    pub next_text: TextId,
    /// The last `Job::place` that was given out, before its path was taken off.
    pub last_place: f64,

    pub jobs: i32,
    pub output_bytes: i32,
    /// While false, the queries for manual status and open batches are skipped.
    pub has_manual: bool,
    pub has_batches: bool,
    /// `Batch::expected`, and the forecast of each later step, are up to date.
    pub forecast_fresh: bool,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    /// No delay, idle batch or limit of the run falls due before this.
    pub review_at: Option<Time>,
    /// No piece has been on offer since before this, so a waiting batch seldom has to look for one.
    pub oldest_offer: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    Awaited,
    /// The run started late, so it replaces no run that was submitted after it. A re-run ends this.
    Given,
}

impl Run {
    pub fn is_held(&self) -> bool {
        self.approval == Some(Approval::Awaited)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub run: RunId,
    pub id: NodeId,
    pub key: String,
    /// The job that runs its scope.
    pub caller: JobId,
    pub scope_text: TextId,
    pub definition: Option<TextId>,
    pub skips_early: bool,
    pub outlives_cancel: bool,
    pub late: bool,
    pub phase: Phase,
    /// Its legs are provisional.
    pub unexpanded: bool,
    pub waits_left: i32,
    pub upstream: Upstream,
    pub open_legs: i32,
    /// Combined over the legs that have ended.
    pub result: Ending,
    pub has_outputs: bool,
    pub fail_fast: bool,
    pub slots: Slots,
    pub cap: i32,
    /// Slots in use.
    pub active: i32,
    /// Tickets that wait for a slot; not counted for `Slots::Mixed`.
    pub throttled: i32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub waits_for: Vec<NodeId>,
    pub dependents: Vec<NodeId>,
    pub reads: Vec<NodeId>,
    /// For a node that waits only for its caller: the nearest caller's node that waits for others.
    pub needs_of: Option<NodeId>,
    /// See `plan::Node`. It is kept for the legs that the node may get later.
    pub seconds_after: Option<f64>,
}

impl Links {
    pub fn bytes(&self) -> usize {
        size_of::<NodeId>() * (self.waits_for.len() + self.dependents.len() + self.reads.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Blocked,
    Open,
    Ended,
}

/// How a node keeps to its `max-parallel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slots {
    Unlimited,
    /// An offer is a slot, and a throttled leg may trade places with one.
    Pooled,
    /// Legs differ in labels, so more are on offer than may run, and the claim takes the slot.
    Mixed,
    /// A leg keeps its slot while it waits for a concurrency group, or is a caller.
    Pinned,
}

/// A job or a caller. While a job runs, it is `Ticketed` here and has an `Attempt`.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: JobId,
    pub run: RunId,
    /// `None` for a run's root.
    pub node: Option<NodeId>,
    pub leg: i32,
    pub label_set: LabelSet,
    /// Orders the jobs of its run when they are offered: by the longest path, then as written.
    pub place: f64,
    pub policy: Rc<Policy>,
    /// The error that it fails with once admitted.
    pub plan_error: Option<String>,
    /// See `Leg::placeholder`.
    pub placeholder: bool,
    pub scope: Option<Scope>,
    pub state: State,
    /// A person asked for this very job, so it is not `manual` or delayed again.
    pub played: bool,

    pub allowed_failure: bool,
    /// Claims so far, retries spent, and claims never acknowledged.
    pub attempt: i32,
    pub retries: i32,
    pub bounces: i32,
    pub batch: Option<BatchId>,
    /// Why a piece is in that batch.
    pub placement: Option<String>,
    pub runner: Option<String>,
    pub token: Option<String>,
    /// What the holder of `token` said, if it completed the job itself.
    pub reported: Option<Ending>,
    pub exit_code: Option<i32>,
    /// What its runner said of the ending.
    pub message: Option<String>,
    pub outputs: Option<Rc<str>>,
    pub error: Option<String>,
    /// Why it was skipped or cancelled.
    pub reason: Option<String>,
    /// When it became queued, manual or delayed.
    pub queued_at: Option<Time>,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

impl Job {
    pub fn is_caller(&self) -> bool {
        self.scope.is_some()
    }

    pub fn has_run(&self) -> bool {
        self.state.has_ended() && self.started_at.is_some()
    }

    /// How it counts for its node; `None` while its node waits for it.
    pub fn counts_as(&self) -> Option<Ending> {
        match self.state {
            State::Ended { .. } if self.allowed_failure => Some(Ending::Success),
            State::Ended { ending, .. } => Some(ending),
            State::Optional => Some(Ending::Skipped),
            _ => None,
        }
    }
}

/// The parts of a job that the engine writes once and never reads.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub name: String,
    pub matrix: Option<String>,
    pub labels: Vec<String>,
    pub data: String,
    pub environment: Option<String>,
    pub step: Option<i32>,
    /// These three are those of `plan::Stage`.
    pub stage: Option<String>,
    pub stage_index: Option<i32>,
    pub needs: Option<Vec<NodeId>>,
}

impl Listing {
    pub fn bytes(&self) -> usize {
        let texts = [&self.name, &self.data].into_iter().chain(&self.matrix).chain(&self.labels);
        let texts = texts.chain(&self.environment).chain(&self.stage);
        let needs = self.needs.as_deref().map_or(0, size_of_val);
        needs + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Blocked,
    Queued,
    Manual,
    /// Only of a job that waits for its child. A job that has a runner is `Queued`, and has an attempt.
    Running,
    #[serde(untagged)]
    Ended(Ending),
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Queued => "queued",
            Self::Manual => "manual",
            Self::Running => "running",
            Self::Ended(ending) => ending.as_str(),
        }
    }
}

/// A queued job's place in the queue. Claims move tickets, and never write the job.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub run: RunId,
    pub node: NodeId,
    pub job: JobId,
    pub label_set: LabelSet,
    pub place: f64,
}

/// A job that will need an ordered group. Upcoming jobs go by `rank`, the ready ones first, then by id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upcoming {
    pub project: ProjectId,
    /// The group's.
    pub name: String,
    /// The id of its run, negated if the newest run goes first.
    pub rank: i64,
    /// It waits for nothing but the group.
    pub is_ready: bool,
    pub run: RunId,
    pub job: JobId,
}

/// What follows from a job's leaving its groups.
#[derive(Debug, Default)]
pub struct Left {
    /// The new holder of each group that it held.
    pub heirs: Vec<(RunId, JobId)>,
    /// Those of its groups that have upcoming jobs.
    pub ordered: Vec<(ProjectId, String)>,
}

/// Where a ticket was when the engine came to take it back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Throttled,
    Offered,
    Claimed(LiveAttempt),
}

/// What a job's row lacks while the job runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveAttempt {
    pub number: i32,
    pub runner: String,
    pub feed_position: i64,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub job: JobId,
    pub number: i32,
    pub token: String,
    pub runner: String,
    pub batch: Option<BatchId>,
    pub acknowledged: bool,
    /// The claim's place in the feed. Later events of the run must not sort before it.
    pub feed_position: i64,
    /// In seconds.
    pub lease: Option<f64>,
    pub started_at: Time,
    pub lease_until: Option<Time>,
    pub deadline: Option<Time>,
    /// The claim could not read the job back, so no runner got it. It has run out at once.
    pub damage: Option<String>,
}

impl Attempt {
    /// For an attempt that ran out: whether its lease ended before its deadline.
    pub fn lease_ran_out(&self) -> bool {
        self.lease_until.is_some_and(|lease| self.deadline.is_none_or(|deadline| lease < deadline))
    }
}

/// An attempt that a retry or a re-run has replaced.
#[derive(Clone, Debug)]
pub struct PastAttempt {
    /// As it was at the end of that attempt.
    pub job: Job,
    pub ending: Ending,
    pub run_attempt: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub id: BatchId,
    pub run: RunId,
    /// The node whose slot it takes.
    pub node: NodeId,
    /// `None` for packed legs.
    pub load: Option<Load>,
    pub jobs: i32,
    pub closed: bool,
    pub runner: Option<String>,
    pub lease: Option<f64>,
    /// The job whose token may ask for the next one.
    pub last_job: Option<JobId>,
    pub reserved: Option<JobId>,
    /// A later step would give it a piece.
    pub expected: bool,
    /// Both are set while its runner is between jobs.
    pub idle_since: Option<Time>,
    pub expires_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub run: RunId,
    pub job: Option<JobId>,
    /// A status, or `cancel_requested`, `retried` or `replaced`.
    pub change: &'static str,
    pub attempt: i32,
    pub detail: Option<String>,
    /// As the job was then. Both are `None` in a run's event.
    pub placeholder: Option<bool>,
    pub allowed_failure: Option<bool>,
    /// Who was told to stop. In the event of a claim, the runner is the `detail`.
    pub runner: Option<String>,
}

impl Event {
    pub fn of_run(run: RunId, change: &'static str, attempt: i32, detail: Option<String>) -> Self {
        Self {
            run,
            job: None,
            change,
            attempt,
            detail,
            placeholder: None,
            allowed_failure: None,
            runner: None,
        }
    }

    pub fn of_job(job: &Job, change: &'static str, detail: Option<String>) -> Self {
        Self {
            job: Some(job.id),
            placeholder: Some(job.placeholder),
            allowed_failure: Some(job.allowed_failure),
            ..Self::of_run(job.run, change, job.attempt, detail)
        }
    }
}
