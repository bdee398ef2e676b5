//! What is stored with a caller.

use serde::{Deserialize, Serialize};

use crate::engine::state::{NodeId, TextId};
use crate::front_end::Ending;

/// The nodes that a caller runs. Their ids are consecutive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub text: TextId,
    pub first_node: NodeId,
    pub nodes: i32,
    pub open_nodes: i32,
    pub result: Ending,
}

impl Scope {
    pub fn node_ids(self) -> Vec<NodeId> {
        (self.first_node..self.first_node + self.nodes).collect()
    }
}
