//! One pattern of a GitHub filter, on the first line, and a path on each further line.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::github;
use legwork_fuzz::{accepted, assert_storable};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (pattern, paths) = text.split_once('\n').unwrap_or((text, text));
    let workflow = json!({"on": {"push": {"paths": [pattern]}}}).to_string();
    let paths: Vec<&str> = paths.lines().collect();
    let context = json!({"github": {"event_name": "push"}, "changes": paths}).to_string();
    let verdict = github::triggered(&workflow, &context, &Budget::default());
    // A pattern that was accepted must have become a valid regular expression.
    if let Err(error) = &verdict {
        assert!(!error.to_string().starts_with("invalid expression syntax"), "{error}");
    }
    if let Some(verdict) = accepted(verdict) {
        assert_storable(&verdict.reason);
    }
});
