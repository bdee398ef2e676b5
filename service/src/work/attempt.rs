//! One attempt at a job: acknowledge it, run it while renewing its lease, and report.

use std::convert::Infallible;
use std::time::Duration;

use legwork_core::error::printable;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::process::Workspace;
use super::{Job, Report, Runner, Unsupported};
use crate::client::{self, Failure};

/// Also how soon a cancel is noticed.
const LONGEST_BEAT: Duration = Duration::from_secs(3);
/// For a heartbeat's answer, however short the lease.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order {
    Continue,
    Cancel,
    Lost,
}

/// The body of `/v1/complete`, less the token.
#[derive(Default, Serialize)]
struct Ending {
    result: &'static str,
    outputs: Map<String, Value>,
    exit_code: Option<i32>,
    reason: Option<&'static str>,
    message: Option<String>,
}

impl Ending {
    fn of(Report { exit_code, outputs, message }: Report) -> Self {
        let (result, reason) =
            if exit_code == 0 { ("success", None) } else { ("failure", Some("script_failure")) };
        Self { result, outputs, exit_code: Some(exit_code), reason, message }
    }

    fn failed(self, job: &Job, reason: &'static str, message: &str) -> Self {
        job.note(message);
        // Postgres could not store a NUL.
        Self { result: "failure", reason: Some(reason), message: Some(printable(message)), ..self }
    }

    fn cancelled(self) -> Self {
        Self { result: "cancelled", reason: None, message: None, ..self }
    }
}

impl Runner {
    /// Whether the result was recorded.
    pub(super) async fn attempt(&self, job: &Job, lease: Duration) -> anyhow::Result<bool> {
        let Some(first) = self.unless_stopped(self.heartbeat(job, lease)).await else {
            return Ok(false);
        };
        let ending = match first? {
            (Order::Continue, renewed) => self.run_under_lease(job, lease, renewed).await?,
            (Order::Cancel, _) => Some(Ending::default().cancelled()),
            (Order::Lost, _) => None,
        };
        let recorded = match ending {
            Some(ending) => tokio::select! {
                recorded = self.complete(job, ending) => recorded?,
                never = self.keep_lease_while_reporting(job, lease) => match never {},
            },
            None => false,
        };
        if !recorded {
            job.note("lost: this runner no longer holds it");
        }
        Ok(recorded)
    }

    /// `None` if the job was lost. Every process of the job has been killed when this returns.
    async fn run_under_lease(
        &self,
        job: &Job,
        lease: Duration,
        renewed: Instant,
    ) -> anyhow::Result<Option<Ending>> {
        job.note("started");
        let cancel = watch::Sender::new(false);
        let mut workspace = Workspace::new(job, cancel.subscribe(), self.stopping.clone())?;
        let failed = |reason, message: &str| Ending::default().failed(job, reason, message);
        let ending = tokio::select! {
            biased;
            ended = self.keep_lease(job, lease, renewed, &cancel) => match ended? {
                LeaseEnd::Lost => return Ok(None),
                LeaseEnd::RanOut => failed("runner_system_failure", "killed, since its lease could not be renewed"),
            },
            report = self.execute(job, &mut workspace) => match report {
                Ok(report) => Ending::of(report),
                Err(error) if error.is::<Unsupported>() => failed("runner_unsupported", &error.to_string()),
                Err(error) => failed("script_failure", &format!("{error:#}")),
            },
        };
        Ok(Some(if *cancel.borrow() {
            ending.cancelled()
        } else if workspace.was_interrupted() {
            ending.failed(job, "runner_system_failure", "the runner was told to stop")
        } else {
            ending
        }))
    }

    async fn keep_lease(
        &self,
        job: &Job,
        lease: Duration,
        mut renewed: Instant,
        cancel: &watch::Sender<bool>,
    ) -> Result<LeaseEnd, Failure> {
        loop {
            sleep((lease / 4).min(LONGEST_BEAT)).await;
            let (order, sent) = tokio::select! {
                answer = self.heartbeat(job, lease) => answer?,
                () = sleep_until(renewed + lease), if self.fence => return Ok(LeaseEnd::RanOut),
            };
            match order {
                Order::Lost => return Ok(LeaseEnd::Lost),
                Order::Cancel => drop(cancel.send_replace(true)),
                Order::Continue => {}
            }
            renewed = sent;
        }
    }

    /// A result may take longer than a lease to record. What became of it is for `complete` to say.
    async fn keep_lease_while_reporting(&self, job: &Job, lease: Duration) -> Infallible {
        loop {
            sleep((lease / 4).min(LONGEST_BEAT)).await;
            let _ = self.heartbeat(job, lease).await;
        }
    }

    /// The order, and when it was asked for: the lease lasts at least one term from then.
    async fn heartbeat(&self, job: &Job, lease: Duration) -> Result<(Order, Instant), Failure> {
        #[derive(Deserialize)]
        struct Answer {
            answer: Order,
        }
        let body = json!({"token": job.token});
        let beat = async || {
            let sent = Instant::now();
            // One call that hangs must leave time for another.
            match timeout(
                (lease / 2).max(SHORTEST_WAIT),
                self.client.post::<Answer>("/v1/heartbeat", &body),
            )
            .await
            {
                Ok(answer) => Ok((answer?.answer, sent)),
                Err(_) => Err(Failure::Unreachable("a heartbeat got no answer".to_owned())),
            }
        };
        client::retry_if(|failure| !refuses_key(failure), None, beat).await
    }

    async fn complete(&self, job: &Job, mut ending: Ending) -> Result<bool, Failure> {
        loop {
            let mut body = json!(ending);
            body["token"] = job.token.as_str().into();
            let blames_outputs = |failure: &Failure| {
                !ending.outputs.is_empty()
                    && failure.status().is_some_and(|status| matches!(status.as_u16(), 413 | 422))
            };
            // Any other failure is not the job's, so its result is offered until it is taken.
            let is_passing = |failure: &Failure| {
                !(is_stale(failure) || refuses_key(failure) || blames_outputs(failure))
            };
            let send = async || self.client.post::<()>("/v1/complete", &body).await;
            match client::retry_if(is_passing, None, send).await {
                Ok(()) => break,
                Err(failure) if is_stale(&failure) => return Ok(false),
                Err(failure) if blames_outputs(&failure) => {
                    let message = format!("its outputs were refused: {failure}");
                    ending = Ending::default().failed(job, "script_failure", &message);
                }
                Err(failure) => return Err(failure),
            }
        }
        job.note(ending.result);
        Ok(true)
    }
}

enum LeaseEnd {
    Lost,
    /// The service is out of reach, and may hand the job to another runner.
    RanOut,
}

pub fn is_stale(failure: &Failure) -> bool {
    matches!(failure, Failure::Refused { status, .. } if matches!(status.as_u16(), 404 | 409))
}

fn refuses_key(failure: &Failure) -> bool {
    matches!(failure, Failure::Refused { status, .. } if matches!(status.as_u16(), 401 | 403))
}
