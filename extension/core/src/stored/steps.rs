//! What a run of steps stores.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{format_1, is_default, read, read_object, write};
use crate::error::{Error, Result};

/// The scope's data. A context stands on a second line, so that reading the settings takes no pass over it.
pub struct ScopeData<'a> {
    pub settings: Settings,
    /// JSON text.
    pub context: Option<&'a str>,
}

impl<'a> ScopeData<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        let (settings, context) = text.split_once('\n').unzip();
        Ok(Self { settings: read(settings.unwrap_or(text))?, context })
    }

    pub fn write(&self) -> String {
        let settings = write(&self.settings);
        self.context.map(|context| format!("{settings}\n{context}")).unwrap_or(settings)
    }

    pub fn checked_context(&self) -> Result<Option<&'a RawValue>> {
        self.context.map(read_object).transpose()
    }
}

/// The spec's `batch_runs`.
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
    /// This step or an earlier one has a safeguard. Until then, payloads have no `earlier`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_guarded: bool,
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
    pub approval: Option<bool>,
    pub lock: Option<bool>,
    pub results: Option<bool>,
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
    /// By step. It is never stored, only added to a payload.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<BTreeMap<i32, &'a RawValue>>,
}

impl WorkspaceName<'_> {
    /// Like `net/prod`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.dir, self.name)
    }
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
