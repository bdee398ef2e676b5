//! What is stored about the pieces of a step, and about the batches that carry them.

use serde::{Deserialize, Serialize};

use super::{hash, is_default};

/// A workspace, by the hash of its `dir` and `name`.
pub type WorkspaceId = i64;

pub fn workspace_id(dir: &str, name: &str) -> WorkspaceId {
    hash([dir, name])
}

/// The keys of a step that guard its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Safeguards {
    pub approval: bool,
    pub lock: bool,
    pub results: bool,
}

impl Safeguards {
    /// The step may wait for a person or for another run, so no batch lasts from before it into it.
    pub fn is_break(self) -> bool {
        self.approval || self.lock
    }
}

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
    #[serde(skip_serializing_if = "is_default")]
    pub safeguards: Safeguards,
    /// In the order of its payload. Empty unless the run has a context or a safeguard by this step.
    #[serde(skip_serializing_if = "is_default")]
    pub workspace_ids: Vec<WorkspaceId>,
    /// Its payload needs the data of its scope.
    #[serde(skip_serializing_if = "is_default")]
    pub has_context: bool,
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
    /// The step that opened it has `lock`.
    #[serde(skip_serializing_if = "is_default")]
    pub began_with_lock: bool,
}

impl Load {
    /// That of a batch which holds only this piece.
    pub fn of(piece: &Piece) -> Self {
        Self {
            site: piece.site.clone(),
            phase: piece.phase,
            workspaces: piece.workspaces,
            last_step: piece.step,
            began_with_lock: piece.safeguards.lock,
        }
    }
}
