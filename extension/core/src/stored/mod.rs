//! Every shape that legwork stores as text, and must be able to read in all later releases.
//!
//! Fields have names and defaults, and unknown ones are ignored, so adding a field breaks no run in
//! flight. A field that is renamed keeps its old name as an alias. SQL never looks inside these texts.

mod accounts;
mod check;
mod follow;
mod format_1;
pub mod github;
pub mod gitlab;
mod job_state;
mod labels;
mod pieces;
mod policy;
mod rules;
mod scope;
pub mod steps;

pub use accounts::{Account, AccountKind};
pub use check::{Role, check};
pub use follow::Follow;
pub use job_state::{StateColumns, Wait};
pub use labels::{Labels, hash};
pub use pieces::{Joins, Load, Phase, Piece, Safeguards, Site, WorkspaceId, workspace_id};
pub use policy::{Allow, Cause, Concurrency, Order, Pack, Policy, Queue, Retry, Start};
pub use rules::{Branch, OnNewCommit, RerunLimit, Rules};
pub use scope::Scope;

use crate::error::{Error, Result};

/// The format of new runs. 0.1.0 wrote format 1.
pub const FORMAT: i32 = 2;

/// The texts of called or included files, by name.
pub type Files = indexmap::IndexMap<String, String>;
/// The submitter's context without its `files`. Payloads carry it whole.
pub type Context = serde_json::Map<String, serde_json::Value>;

pub fn read<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(Error::damaged)
}

/// Reads an enum that is stored as its bare name.
pub fn read_word<T: serde::de::DeserializeOwned>(word: &str) -> Result<T> {
    T::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(word))
        .map_err(Error::damaged)
}

/// Checks that a text is a JSON object, without building anything.
pub(crate) fn read_object(text: &str) -> Result<&serde_json::value::RawValue> {
    let object = read(text)?;
    text.starts_with('{').then_some(object).ok_or_else(|| Error::damaged("expected a JSON object"))
}

/// Reads a text of two lines, and gives the second as it is. Such a text keeps its bulk on the second
/// line, so that finding the fields of the first takes no pass over it. Compact JSON has no line break.
fn read_first_line<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<(T, &'a str)> {
    let (first, second) =
        text.split_once('\n').ok_or_else(|| Error::damaged("a text is cut short"))?;
    Ok((read(first)?, second))
}

pub fn write(value: &impl serde::Serialize) -> String {
    crate::submission::to_json(value)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
