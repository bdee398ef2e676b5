//! What `--shell` cannot do. It is looked for before any step runs, so that no job is left half done.

use anyhow::{bail, ensure};
use legwork_core::error::quote;
use legwork_core::github::{interpolate, step_condition};
use serde_json::Value;

use super::{Object, checkout, text};

/// The keys by which steps run alongside each other.
const CONCURRENT: [&str; 5] = ["background", "parallel", "wait", "wait-all", "cancel"];

/// The job's steps, if each can be run.
pub fn steps(payload: &Value) -> anyhow::Result<&[Value]> {
    let steps = match &payload["definition"]["steps"] {
        Value::Null => &[],
        Value::Array(steps) => steps.as_slice(),
        other => {
            bail!("steps is {}; expected a list, with a - before each step", quote(&text(other)))
        }
    };
    for step in steps {
        if checkout::is_named_by(step) {
            check_checkout(step, &payload["context"]["github"])?;
        } else if let Some(action) = step.get("uses") {
            bail!(
                "--shell cannot run the step {}; use --exec",
                quote(&format!("uses: {}", text(action)))
            );
        }
        let is_set = |key: &&str| step.get(key).is_some_and(|value| text(value) != "false");
        if let Some(key) = CONCURRENT.into_iter().find(is_set) {
            bail!("--shell runs one step at a time, and cannot carry out \"{key}\"; use --exec");
        }
        let condition = step_condition(&text(&step["if"]), &Object::new(), false, false);
        ensure!(
            !lacks_hash_files(condition) && !calls_hash_files(step),
            "--shell cannot evaluate hashFiles; use --exec"
        );
    }
    Ok(steps)
}

fn check_checkout(step: &Value, github: &Value) -> anyhow::Result<()> {
    let mut given = step["with"].as_object().into_iter().flat_map(Object::keys);
    if let Some(key) = given.find(|key| !checkout::INPUTS.contains(&&*key.to_lowercase())) {
        bail!(
            "--shell cannot carry out {} of actions/checkout; it handles {}",
            quote(key),
            checkout::INPUTS.join(", ")
        );
    }
    checkout::origin(github).map(drop)
}

fn calls_hash_files(value: &Value) -> bool {
    match value {
        Value::String(text) => lacks_hash_files(interpolate(text, &Object::new())),
        Value::Object(entries) => {
            entries.iter().any(|(key, value)| key != "name" && calls_hash_files(value))
        }
        _ => false,
    }
}

/// The parser tells a call from the same word in a string or a script.
fn lacks_hash_files<T>(evaluated: legwork_core::error::Result<T>) -> bool {
    evaluated.is_err_and(|error| error.to_string().to_lowercase().contains("\"hashfiles\""))
}
