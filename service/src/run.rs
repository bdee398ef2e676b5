//! A run and its jobs, as the commands read them from the service.

use std::collections::HashMap;

use jiff::Timestamp;
use legwork_core::error::quote;
use serde::Deserialize;

use crate::client::{Client, Failure};

#[derive(Deserialize)]
pub struct Run {
    pub id: i64,
    pub status: String,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub error: Option<String>,
    pub jobs: Vec<Job>,
}

#[derive(Deserialize)]
pub struct Job {
    pub id: i64,
    pub key: String,
    pub name: String,
    pub status: String,
    pub attempt: i32,
    pub runner: Option<String>,
    pub error: Option<String>,
    pub allowed_failure: bool,
    pub queued_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub message: Option<String>,
}

pub fn has_ended(status: &str) -> bool {
    matches!(status, "success" | "failure" | "cancelled" | "skipped")
}

/// With no end, it is the time until now.
pub fn time_between(start: Timestamp, end: Option<Timestamp>) -> String {
    time_of(end.unwrap_or_else(Timestamp::now).duration_since(start).as_secs())
}

/// As in `7s`, `3m05s` or `2h10m`.
pub fn time_of(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

impl Run {
    pub async fn read(client: &Client, id: i64) -> Result<Self, Failure> {
        let mut run: Self = client.get(&format!("/v1/runs/{id}")).await?;
        // The legs of a computed matrix have later ids than the jobs that follow it.
        let mut first_of_key = HashMap::new();
        run.jobs.sort_by_cached_key(|job| *first_of_key.entry(job.key.clone()).or_insert(job.id));
        Ok(run)
    }

    /// It waits for a person, and none of its jobs does.
    pub fn is_held(&self) -> bool {
        self.status == "manual" && self.jobs.iter().all(|job| job.status != "manual")
    }
}

impl Job {
    pub fn is_waiting(&self) -> bool {
        matches!(self.status.as_str(), "blocked" | "queued")
    }

    /// What `why` says of it, less its name.
    pub async fn why(&self, client: &Client) -> Result<String, Failure> {
        let sentence = why(client, self.id).await?;
        let rest = sentence.strip_prefix(&quote(&self.name)).unwrap_or(&sentence);
        Ok(rest.strip_suffix('.').unwrap_or(rest).trim_start().to_owned())
    }
}

/// One sentence. Where it advises a SQL call, this gives the command instead.
pub async fn why(client: &Client, job: i64) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Answer {
        why: String,
    }
    let Answer { why } = client.get(&format!("/v1/jobs/{job}/why")).await?;
    let why = why.replace(&format!("legwork.play({job})"), &format!("legwork play {job}"));
    let held = why.strip_suffix(") starts it.").and_then(|it| it.rsplit_once("legwork.approve("));
    Ok(held.map_or(why.clone(), |(start, run)| format!("{start}legwork approve {run} starts it.")))
}
