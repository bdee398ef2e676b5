//! What each job waits for. It takes a call for each, so only a few are asked about at a time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::run::Job;

const FRESH_FOR: Duration = Duration::from_secs(2);
const CALLS_AT_A_TIME: usize = 10;

#[derive(Default)]
pub struct Reasons(HashMap<i64, Reason>);

struct Reason {
    /// The job's, when it was asked about.
    status: String,
    asked: Instant,
    text: String,
}

impl Reasons {
    pub fn of(&self, job: &Job) -> Option<&str> {
        self.known(job).map(|reason| reason.text.as_str())
    }

    fn known(&self, job: &Job) -> Option<&Reason> {
        self.0.get(&job.id).filter(|reason| reason.status == job.status)
    }

    pub async fn update(&mut self, client: &Client, mut jobs: Vec<&Job>) {
        let asked = |job: &Job| self.known(job).map(|reason| reason.asked);
        jobs.retain(|job| job.is_waiting() && asked(job).is_none_or(|at| at.elapsed() > FRESH_FOR));
        jobs.sort_by_key(|job| asked(job));
        for job in jobs.into_iter().take(CALLS_AT_A_TIME) {
            // Reading the run reports an outage.
            let Ok(text) = job.why(client).await else { return };
            let reason = Reason { status: job.status.clone(), asked: Instant::now(), text };
            self.0.insert(job.id, reason);
        }
    }
}
