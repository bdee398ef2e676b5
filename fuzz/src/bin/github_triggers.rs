//! All of a GitHub workflow's `on`, held against an event of each kind that has filters or inputs.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::github;
use legwork_fuzz::{accepted, assert_storable};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for event in ["push", "pull_request", "workflow_run", "schedule", "workflow_dispatch"] {
        let body = json!({
            "action": "opened", "schedule": "0 0 * * *", "inputs": {"a": "1", "b": ""},
            "workflow": {"name": "CI"}, "workflow_run": {"head_branch": "main"},
        });
        let context = json!({
            "github": {"event_name": event, "ref": "refs/heads/main", "base_ref": "v1/é", "event": body},
            "changes": ["src/a.rs", "README.md"],
        })
        .to_string();
        if let Some(verdict) = accepted(github::triggered(text, &context, &Budget::default())) {
            assert_storable(&verdict.reason);
        }
        if event == "workflow_dispatch" {
            accepted(Dialect::Github.list(text, &context, &Budget::default()));
        }
    }
});
