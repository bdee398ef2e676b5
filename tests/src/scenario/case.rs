//! The scenario cases, and what they expect. The engine's tests in memory include this file too.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

pub fn all() -> Vec<Scenario> {
    serde_json::from_str(include_str!("../../cases/scenarios.json")).unwrap()
}

#[derive(Deserialize)]
pub struct Scenario {
    pub id: String,
    pub dialect: String,
    pub workflow: String,
    #[serde(default = "empty_object")]
    pub context: Value,
    /// By the job's name. A job that is not listed succeeds with no outputs.
    #[serde(default)]
    finish: BTreeMap<String, Finish>,
    expect: Expected,
}

#[derive(Deserialize)]
struct Finish {
    result: String,
    #[serde(default = "empty_object")]
    outputs: Value,
}

#[derive(Deserialize)]
struct Expected {
    run: String,
    /// Every job's status, by its name.
    jobs: BTreeMap<String, String>,
    /// The most legs that ran at once, by their key.
    #[serde(default)]
    peak: BTreeMap<String, usize>,
    /// Part of a job's error, in any letter case, by the job's name.
    #[serde(default)]
    error: BTreeMap<String, String>,
}

fn empty_object() -> Value {
    json!({})
}

/// How a job ended.
pub struct JobOutcome<'a> {
    pub name: &'a str,
    pub status: &'a str,
    pub error: Option<&'a str>,
}

/// The most legs of each key that have run at once.
#[derive(Default)]
pub struct Peaks(BTreeMap<String, usize>);

impl Peaks {
    /// Takes the key of each job that is running.
    pub fn note<'a>(&mut self, running: impl Iterator<Item = &'a str> + Clone) {
        for key in running.clone() {
            let peak = self.0.entry(key.to_owned()).or_default();
            *peak = running.clone().filter(|other| *other == key).count().max(*peak);
        }
    }
}

impl Scenario {
    /// The result and the outputs that a job's runner reports.
    pub fn finish(&self, name: &str, told_to_stop: bool) -> (&str, Value) {
        match self.finish.get(name) {
            _ if told_to_stop => ("cancelled", empty_object()),
            Some(end) => (&end.result, end.outputs.clone()),
            None => ("success", empty_object()),
        }
    }

    pub fn differences(&self, run_status: &str, jobs: &[JobOutcome], peaks: &Peaks) -> Vec<String> {
        let (expect, mut faults) = (&self.expect, Vec::new());
        if run_status != expect.run {
            faults.push(format!("the run is {run_status}, not {}", expect.run));
        }
        let mut found: Vec<_> = jobs.iter().map(|job| (job.name, job.status)).collect();
        found.sort();
        if !found.iter().copied().eq(expect.jobs.iter().map(|(name, status)| (&**name, &**status)))
        {
            faults.push(format!("the jobs are {found:?}, not {:?}", expect.jobs));
        }
        for (key, expected) in &expect.peak {
            let peak = peaks.0.get(key).unwrap_or(&0);
            if peak != expected {
                faults.push(format!("{peak} legs of {key} ran at once, not {expected}"));
            }
        }
        for (name, part) in &expect.error {
            let job = jobs.iter().find(|job| job.name == name);
            let error = job.and_then(|job| job.error).unwrap_or_default();
            if !error.to_lowercase().contains(&part.to_lowercase()) {
                faults.push(format!("the error of {name} is {error:?}, without {part:?}"));
            }
        }
        faults
    }
}
