//! How long a run's jobs usually take, and when it is expected to end. It is read less often than the run.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::client::Client;
use crate::run::{Job, time_of};

const FRESH_FOR: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
pub struct Estimate {
    seconds_left: Option<f64>,
    usual_seconds: HashMap<i64, f64>,
    #[serde(skip)]
    stale_at: Option<Instant>,
}

impl Estimate {
    pub async fn update(&mut self, client: &Client, run: i64) {
        let asked = Instant::now();
        if self.stale_at.is_some_and(|at| asked < at) {
            return;
        }
        // Reading the run reports an outage.
        if let Ok(read) = client.get(&format!("/v1/runs/{run}/estimate")).await {
            *self = read;
        }
        self.stale_at = Some(asked + FRESH_FOR.max(asked.elapsed() * 10));
    }

    pub fn has_usual_times(&self) -> bool {
        !self.usual_seconds.is_empty()
    }

    pub fn usual(&self, job: &Job) -> Option<String> {
        self.usual_seconds.get(&job.id).map(|seconds| time_of(seconds.round() as i64))
    }

    pub fn end(&self) -> Option<String> {
        self.seconds_left.map(|left| format!("expected to end in {}", time_of(left.ceil() as i64)))
    }
}
