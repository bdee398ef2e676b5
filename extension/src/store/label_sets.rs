//! The sets of labels that jobs ask for.

use legwork_core::engine::state::LabelSet;
use legwork_core::stored::Labels;

use crate::pg::query;

/// Stores the set if it is new.
pub fn intern(labels: &Labels) -> LabelSet {
    let mut anchors = labels.anchors();
    anchors.truncate(labels.0.len().max(1));
    query!("tickets/intern_label_set").run(&[&labels.id(), &labels.0, &anchors]);
    labels.id()
}
