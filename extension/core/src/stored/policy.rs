//! What is stored with each job.

use serde::{Deserialize, Serialize};

use super::{Piece, Safeguards, is_default};

/// How the engine treats one leg. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    #[serde(skip_serializing_if = "is_default")]
    pub start: Start,
    /// Counted from the claim.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<u32>,
    /// A timeout ends it `cancelled` and sets off fail-fast, where otherwise it is a failure.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_cancels: bool,
    /// How long it has to stop once told to; five minutes if `None`.
    #[serde(skip_serializing_if = "is_default")]
    pub cancel_timeout: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Allow,
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Retry,
    /// Groups that it must hold to run, asked for in this order.
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Vec<Concurrency>,
    /// A newer run may cancel it: see `OnNewCommit`.
    #[serde(skip_serializing_if = "is_default")]
    pub interruptible: bool,
    /// Having started, it shields its run: see `OnNewCommit`.
    #[serde(skip_serializing_if = "is_default")]
    pub shields_run: bool,
    /// Its node takes its outputs only if it succeeded.
    #[serde(skip_serializing_if = "is_default")]
    pub outputs_need_success: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pack: Option<Pack>,
    #[serde(skip_serializing_if = "is_default")]
    pub piece: Option<Piece>,
    /// Why the stored text could not be read. The other fields then have their defaults.
    #[serde(skip)]
    pub damage: Option<String>,
}

impl Policy {
    /// Never fails, so that a damaged job can still be failed or cancelled.
    pub fn read(text: &str) -> Self {
        super::read(text)
            .unwrap_or_else(|error| Self { damage: Some(error.to_string()), ..Self::default() })
    }

    pub fn ordered_group(&self) -> Option<&Concurrency> {
        self.concurrency.first().filter(|wanted| wanted.order != Order::Unordered)
    }

    pub fn safeguards(&self) -> Safeguards {
        self.piece.as_ref().map(|piece| piece.safeguards).unwrap_or_default()
    }

    /// A damaged policy may have had an ordered group.
    pub fn may_be_upcoming(&self) -> bool {
        self.ordered_group().is_some() || self.damage.is_some()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    AtOnce,
    /// `blocked` for this long.
    After(u32),
    /// `manual` until played; cancelling it is a rejection, and so a failure. It asks for its
    /// concurrency groups, and so for a slot, without waiting for that.
    Approved,
    /// `manual` until played. Playing one piece plays all of its step.
    Played,
    /// `manual`, but nothing waits for it: until played it counts as `skipped`.
    Optional,
}

/// The endings that count as a success for dependents and for the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allow {
    #[default]
    Nothing,
    Failure,
    FailureOrCancel,
    ExitCodes(Vec<i32>),
}

/// A failure is retried up to `max` times if its cause, its reason or its exit code is listed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub max: u32,
    pub causes: Vec<Cause>,
    /// If the runner gives a reason, these are judged in place of `causes`. With `None`, the
    /// reason plays no part.
    #[serde(skip_serializing_if = "is_default")]
    pub reasons: Option<Vec<String>>,
    pub exit_codes: Vec<i32>,
}

impl Retry {
    pub fn covers(&self, cause: Cause, reason: Option<&str>) -> bool {
        match (&self.reasons, reason) {
            (Some(reasons), Some(reason)) => reasons.iter().any(|listed| listed == reason),
            _ => self.causes.contains(&cause),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The runner completed it with `failure`.
    Reported,
    TimedOut,
    /// Its lease ran out after the work had begun.
    RunnerLost,
}

/// A name that one job, caller or run of a project holds at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Concurrency {
    /// Compared exactly, so a front end folds case if it should be ignored. 400 characters at most.
    pub group: String,
    pub cancel_holder: bool,
    pub queue: Queue,
    /// With an order, the two fields above play no part. The job may have no other group, no
    /// `max-parallel` and no late expansion, and its run needs `Rules::has_ordered_groups`.
    #[serde(skip_serializing_if = "is_default")]
    pub order: Order,
}

/// Which job gets a group that is free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// The one that was ready first. Such jobs go ahead of those that ask for an order.
    #[default]
    Unordered,
    /// One of the oldest run that still needs the group, even if it is not ready yet.
    OldestFirst,
    NewestFirst,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    /// A newcomer cancels whatever was pending.
    Newest,
    /// A newcomer is cancelled if this many are pending.
    UpTo(u32),
    #[default]
    Unbounded,
}

/// One runner may take up to `size` legs of a key in a row, if labels and environment are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pack {
    pub size: u32,
    pub environment: Option<String>,
    /// The job that its runner should take next, so that the batches come out even.
    #[serde(skip_serializing_if = "is_default")]
    pub next: Option<i64>,
}
