//! The GitLab CI front end.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_fuzz::{accepted, assert_storable};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut context = json!({
        "variables": {"CI_COMMIT_BRANCH": "main"},
        "changes": ["src/a.rs"],
        "changes_since": {"main": ["docs/a.md"]},
        "paths": ["a.yml", "g/p:a.yml", "g/p:b@v1"],
    });
    legwork_fuzz::walk(Dialect::Gitlab, text, "a.yml", context.clone());

    let (workflow, file) = text.split_once('\x0c').unwrap_or((text, text));
    context["files"] = json!({"g/p:a.yml": file, "h/g/p/c@1.0.0": file});
    let missing = Dialect::Gitlab.missing_files(workflow, &context.to_string(), &Budget::default());
    accepted(missing).iter().flatten().for_each(|file| assert_storable(&file.name));
});
