//! Turns a claimed job into what GitLab's runner is sent.
//!
//! A runner drops a job in which any value has the wrong JSON type, and tells nobody. So each value is
//! brought to its type here, and a job for which that is impossible fails with the reason.

mod cache;
mod checkout;
mod containers;
mod expansion;
mod uploads;
mod variables;
mod written;

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use legwork_core::gitlab;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::secrets::Granted;
use crate::source::Context;
pub use uploads::expiry_seconds;
use written::Written;

/// A row of `legwork.claimed`.
#[derive(Deserialize)]
pub struct Claimed {
    pub job: i64,
    pub token: String,
    pub run: i64,
    pub project: String,
    pub name: String,
    pub batch: Option<i64>,
    pub payload: Box<serde_json::value::RawValue>,
}

#[derive(Deserialize)]
pub struct Payload {
    definition: Value,
    variables: IndexMap<String, String>,
    raw_variables: HashSet<String>,
    pub context: Context,
    timeout_seconds: Option<u32>,
    pub dependency_jobs: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub job: i64,
    pub name: String,
    pub attempt: i32,
}

pub struct Job {
    /// All but its `dependencies`.
    pub json: Value,
    pub expiry_seconds: Option<u32>,
}

/// Keys that need more than a stock runner and this gateway have, each with what would do.
const UNSUPPORTED: [(&str, &str); 7] = [
    ("trigger", "submit the pipeline with a trigger_label, so that only a bridge takes this job"),
    ("run", "use script"),
    ("inputs", "use variables"),
    ("secrets", "put them in the gateway's file of secrets"),
    ("id_tokens", "put a credential in the gateway's file of secrets"),
    ("identity", "put a credential in the gateway's file of secrets"),
    ("release", "call your forge from the script"),
];

/// An error is shown in the job's log and stored as its message, so it quotes only the file.
pub fn build(claimed: &Claimed, payload: &Payload, secrets: &Granted, runner: &str) -> Result<Job> {
    let definition = Written::new(&payload.definition);
    refuse_unsupported(&definition)?;
    let mut variables = variables::of(claimed, payload, secrets, runner)?;
    let git_info = checkout::git_info(claimed.run, &payload.context, secrets, &mut variables)?;
    let (artifacts, expiry_seconds) = uploads::entries(&definition.get("artifacts"), &variables)?;
    let timeout = payload.timeout();
    let services = definition.get("services").items();
    let hook = definition.get("hooks").mapping()?.get("pre_get_sources_script").texts()?;
    let hook =
        (!hook.is_empty()).then(|| json!({"name": "pre_get_sources_script", "script": hook}));
    let json = json!({
        "id": claimed.job,
        "token": claimed.token,
        "allow_git_fetch": true,
        "job_info": {
            "id": claimed.job,
            "name": claimed.name,
            "stage": definition.get("stage").text()?.as_deref().unwrap_or("test"),
            "project_id": number_for(&claimed.project),
            "project_name": claimed.project.rsplit('/').next(),
        },
        "git_info": git_info,
        "runner_info": {"timeout": timeout},
        "variables": Vec::from_iter(variables.values()),
        "steps": steps(&definition, timeout)?,
        "hooks": hook.as_slice(),
        "image": definition.get("image").if_given().map(containers::container).transpose()?,
        "services": services.iter().map(containers::container).collect::<Result<Vec<_>>>()?,
        "artifacts": artifacts,
        "cache": cache::entries(&definition.get("cache"), &payload.context, secrets.is_protected)?,
        "credentials": [],
        "features": {"trace_sections": true, "failure_reasons": Vec::from_iter(gitlab::failure_reasons())},
    });
    Ok(Job { json, expiry_seconds })
}

impl Payload {
    fn timeout(&self) -> u32 {
        self.timeout_seconds.unwrap_or(3600)
    }
}

fn refuse_unsupported(definition: &Written) -> Result<()> {
    for (key, advice) in UNSUPPORTED {
        ensure!(definition.get(key).is_empty(), "the gateway cannot carry out \"{key}\"; {advice}");
    }
    ensure!(
        definition.get("script").if_given().is_some(),
        "this job mirrors another pipeline and has no script; {}",
        UNSUPPORTED[0].1
    );
    for need in definition.get("needs").items() {
        let other = ["project", "pipeline"].into_iter().find(|key| !need.get(key).is_empty());
        if let Some(key) = other
            && need.get("artifacts").flag()? != Some(false)
        {
            bail!(
                "the gateway has no artifacts of other pipelines for \"needs:{key}\"; \
                 fetch them in the script, with legwork artifacts"
            );
        }
    }
    Ok(())
}

fn steps(definition: &Written, timeout: u32) -> Result<Vec<Value>> {
    let step = |name, script: Vec<String>, when, allow_failure| {
        json!({
            "name": name,
            "script": script,
            "timeout": timeout,
            "when": when,
            "allow_failure": allow_failure,
        })
    };
    let script = [definition.get("before_script").texts()?, definition.get("script").texts()?];
    let mut steps = vec![step("script", script.concat(), "on_success", false)];
    let after_script = definition.get("after_script").texts()?;
    if !after_script.is_empty() {
        steps.push(step("after_script", after_script, "always", true));
    }
    Ok(steps)
}

/// The id of a project or runner, which in legwork has only a name. A runner keeps caches apart by
/// the project's, so no submitter may choose it. Any reader of JSON can hold its 53 bits.
pub fn number_for(name: &str) -> u64 {
    Sha256::digest(name).iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte)) >> 11
}
