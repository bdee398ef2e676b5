//! The GitHub Actions dialect, through SQL.

mod approvals;
mod calls;
mod cancelling;
mod computed;
mod concurrency;
mod conformance;
mod dispatch;
mod forge;
mod language;
mod limits;
mod matrix_model;
mod messages;
mod races;
mod reruns;
mod running;
mod schedules;
mod triggers;
mod valid_files;

use forge::Forge;
use serde_json::{Value, json};

/// A workflow of one job, `j`, with these keys in flow style.
fn job(keys: &str) -> String {
    format!("jobs:\n  j: {{runs-on: x, {keys}}}\n")
}

/// A context that supplies each `(name, text)` as `.github/workflows/name.yml`.
fn with_files(files: &[(&str, &str)]) -> Value {
    let entry =
        |(name, text): &(&str, &str)| (format!(".github/workflows/{name}.yml"), json!(text));
    json!({"files": files.iter().map(entry).collect::<Value>()})
}

#[track_caller]
fn assert_says(message: &str, wanted: &str) {
    assert!(message.contains(wanted), "expected {wanted:?} in {message:?}");
}
