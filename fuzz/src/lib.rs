//! What must hold of any answer, whatever the input: it can be stored in Postgres and read back.

mod walk;

use legwork_core::error::{Kind, Result};
pub use walk::walk;

pub fn assert_storable(text: &str) {
    assert!(!text.contains('\0'), "NUL in {text:?}");
}

pub fn assert_json(text: &str) {
    if let Err(error) = serde_json::from_str::<&serde_json::value::RawValue>(text) {
        panic!("{error} in {text:?}");
    }
}

/// The value, or `None` after a refusal whose message Postgres can carry. No input may lead to damage.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    if let Err(error) = &result {
        assert_storable(&error.to_string());
        assert_ne!(error.kind, Kind::Damaged, "{error}");
    }
    result.ok()
}
