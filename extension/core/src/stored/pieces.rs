//! What is stored about the pieces of a step, and about the batches that carry them.

use serde::{Deserialize, Serialize};

/// What must be equal between a batch and every piece in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    pub git_ref: String,
    pub environment: Option<String>,
    /// Sorted, without repeats.
    pub runs_on: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Setup,
    Layer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Joins {
    #[default]
    Never,
    OwnPhase,
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Piece {
    /// From 1.
    pub step: u32,
    pub site: Site,
    pub phase: Phase,
    pub joins: Joins,
    pub workspaces: u32,
    /// The most workspaces that a batch may hold with this piece in it.
    pub cap: Option<u32>,
    /// Its place in the order that its step's pieces are offered in, from 0.
    pub rank: u32,
}

/// What a batch holds so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    pub site: Site,
    /// The phase of the piece that opened it.
    pub phase: Phase,
    pub workspaces: u32,
    pub last_step: u32,
}
