//! Which batches the known later steps would give a piece, and so are worth keeping open.
//!
//! One pass places all those steps, and keeps for each which of its pieces another will follow.
//! That holds until a step is added, a configuration is generated, or a wanted batch closes.

use std::collections::{BTreeMap, BTreeSet};

use crate::batching;
use crate::budget::Budget;
use crate::engine::Engine;
use crate::engine::state::*;
use crate::error::Result;
use crate::front_end::Ending;
use crate::stored::{self, steps::Forecast};
use crate::submission::Files;

/// The numbers of a step's pieces that are not the last of their batch.
type Followed = BTreeSet<i32>;

impl Engine<'_> {
    /// Brings `Batch::expected` up to date, while the step `current` is under way.
    pub(super) fn forecast(&mut self, (run, current): NodeKey) -> Result<()> {
        let row = self.rows.run(run)?;
        let later = Vec::from_iter(current + 1..row.next_node);
        if std::mem::replace(&mut row.forecast_fresh, true) || later.is_empty() {
            return Ok(());
        }
        self.rows.load_nodes(run, &later);
        self.rows.load_links(run, &later);
        let (open, mut loads) = self.open_loads(run);
        let mut followed: BTreeMap<NodeId, Followed> =
            later.iter().map(|&node| (node, Followed::new())).collect();
        // The latest piece that each batch was given here.
        let mut latest = BTreeMap::new();
        let budget = Budget::new(self.interrupt);
        for id in later {
            let node = self.rows.node((run, id))?;
            if node.result > Ending::Success {
                break;
            } else if node.definition.is_none() {
                continue;
            }
            let Ok(step) = self.ask((run, id), |front_end, node, _| {
                front_end.expand(node, &|| Ok(Files::new()), &budget)
            }) else {
                break;
            };
            if step.legs.iter().any(|leg| leg.policy.safeguards().is_break()) {
                // No piece fits an empty load, so this stands for closing the batches.
                loads.fill(stored::Load::default());
            }
            let pieces = step.legs.iter().filter_map(|leg| leg.policy.piece.as_ref());
            for (leg, placed) in step.legs.iter().zip(batching::place(&mut loads, pieces)) {
                if let Some((node, number)) = latest.insert(placed.batch, (id, leg.number as i32)) {
                    followed.entry(node).or_default().insert(number);
                }
            }
        }
        for (index, batch) in open.into_iter().enumerate() {
            self.rows.batch(batch)?.expected = latest.contains_key(&index);
        }
        for (node, followed) in followed {
            self.rows.set_text(run, forecast_text(node), stored::write(&Forecast { followed }));
        }
        Ok(())
    }

    /// The forecast for a step that is being admitted, if it still holds.
    pub(super) fn followed_pieces(&mut self, key: NodeKey) -> Result<Option<Followed>> {
        let Links { waits_for, reads, .. } = self.rows.links(key)?;
        let reads_new_outputs = waits_for.iter().any(|earlier| reads.contains(earlier));
        let run = self.rows.run(key.0)?;
        run.forecast_fresh &= !reads_new_outputs;
        if !run.forecast_fresh {
            return Ok(None);
        }
        // A forecast that cannot be read is simply made again.
        let text = self.rows.text(key.0, forecast_text(key.1));
        let followed = text.and_then(|text| Forecast::read(&text)).ok().map(|it| it.followed);
        self.rows.run(key.0)?.forecast_fresh = followed.is_some();
        Ok(followed)
    }
}
