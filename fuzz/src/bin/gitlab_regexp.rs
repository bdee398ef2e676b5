//! A `regexp` of `changes`. Its first line is the pattern, and the rest is a changed path.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_fuzz::accepted;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (regexp, path) = text.split_once('\n').unwrap_or((text, text));
    let pipeline = json!({"j": {"script": "x", "rules": [{"changes": {"regexp": regexp}}]}});
    let context = json!({"changes": [path, "docs/é.md", "src/aaaa/aaaa.rs"]});
    accepted(Dialect::Gitlab.list(&pipeline.to_string(), &context.to_string(), &Budget::default()));
});
