//! The text that `fromJSON` reads, which may be more than JSON.
#![no_main]

use legwork_core::budget::Budget;
use legwork_core::error::Kind;
use legwork_core::github;
use legwork_fuzz::{accepted, assert_json};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let contexts = json!({"inputs": {"text": text}}).to_string();
    let value = github::evaluate("fromJSON(inputs.text)", &contexts, &Budget::default());
    if serde_json::from_str::<Value>(text).is_ok() && !text.contains("\\u0000") {
        assert!(!value.as_ref().is_err_and(|error| error.kind == Kind::Invalid), "{value:?}");
    }
    if let Some(value) = accepted(value) {
        assert_json(&value);
    }
});
