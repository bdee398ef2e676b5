//! What a run of steps stores.

use std::borrow::Cow;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{format_1, read};
use crate::error::{Error, Result};

/// The scope's data: the spec's `batch_runs`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub own: CapKeys,
    pub generated: CapKeys,
    pub merge: Merge,
    pub linger: Option<f64>,
    pub max_concurrent_batches: Option<u32>,
}

/// The two keys that a generated configuration may also supply.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CapKeys {
    pub enabled: Option<bool>,
    pub max_workspaces: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    None,
    #[default]
    Setup,
    SetupAndPlan,
    All,
    ByPhase,
}

/// A step as it was written. It is cut into pieces later, when the cap is known.
#[derive(Debug, Serialize, Deserialize)]
pub struct Definition<'a> {
    /// From 1.
    #[serde(default)]
    pub number: u32,
    /// A `Step`.
    #[serde(borrow)]
    pub step: &'a RawValue,
}

#[derive(Debug, Deserialize)]
pub struct Step<'a> {
    /// It has no default, since no kind of work can stand in for another.
    pub kind: Kind,
    #[serde(default)]
    pub r#ref: String,
    pub environment: Option<String>,
    pub runs_on: Option<Vec<String>>,
    pub retry: Option<Number>,
    /// Each is a `Workspace`. They are read one at a time, on the budget.
    #[serde(borrow)]
    pub workspaces: Option<Vec<&'a RawValue>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub dir: String,
    pub name: String,
    pub environment: Option<String>,
    pub runs_on: Option<Vec<String>>,
    pub cost: Option<Number>,
}

/// Reads a `Step` or a `Workspace`. The user's JSON may repeat a key, and the last value counts.
pub fn read_written<'a, T: Deserialize<'a>>(written: &'a RawValue) -> Result<T> {
    read(written.get()).or_else(|_| {
        let entries: IndexMap<String, &RawValue> = read(written.get())?;
        T::deserialize(MapDeserializer::new(entries.into_iter())).map_err(Error::damaged)
    })
}

/// A number in any spelling that the spec may use, such as `2.0` or `1e999`.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        <&RawValue>::deserialize(from)?.get().parse().map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    TreeBuilder,
    ConfigBuilder,
    Indexer,
    Plan,
    Apply,
}

/// One piece of a step. Its runner gets this text as the payload's `definition`.
#[derive(Debug, Serialize, Deserialize)]
pub struct LegData<'a> {
    #[serde(default)]
    pub step: u32,
    pub kind: Kind,
    #[serde(default)]
    pub r#ref: Cow<'a, str>,
    pub environment: Option<Cow<'a, str>>,
    #[serde(default)]
    pub runs_on: Cow<'a, [String]>,
    #[serde(default)]
    pub workspaces: Vec<WorkspaceName<'a>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceName<'a> {
    pub dir: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

/// What placing the later steps in advance says about one of them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Forecast {
    /// The numbers of its pieces that are not the last of their batch.
    pub followed: BTreeSet<i32>,
}

impl Forecast {
    pub fn read(text: &str) -> Result<Self> {
        format_1::forecast(text).unwrap_or_else(|| read(text))
    }
}
