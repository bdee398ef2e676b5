//! Every shape that legwork stores as text, and must be able to read in all later releases.
//!
//! Fields have names and defaults, and unknown ones are ignored, so adding a field breaks no run in
//! flight. A field that is renamed keeps its old name as an alias. SQL never looks inside these texts.

mod labels;
mod pieces;
mod policy;
mod rules;
mod scope;

pub use labels::{Labels, hash};
pub use pieces::{Joins, Load, Phase, Piece, Site};
pub use policy::{Allow, Cause, Concurrency, Pack, Policy, Queue, Retry, Start};
pub use rules::{Branch, OnNewCommit, RerunLimit, Rules};
pub use scope::Scope;

use crate::error::{Error, Result};

/// The format of new runs. 0.1.0 wrote format 1.
pub const FORMAT: i32 = 2;

pub fn read<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(Error::damaged)
}

pub fn write(value: &impl serde::Serialize) -> String {
    crate::submission::to_json(value)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
