//! Deals packed legs into batches of about equal length. Each leg names the next of its batch, which
//! its runner takes if that is still on offer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::rc::Rc;

use super::Engine;
use super::state::*;
use crate::error::Result;

impl Engine<'_> {
    /// `packed` are new legs that may share a runner, with their expected seconds.
    pub(super) fn deal_packed(&mut self, packed: Vec<(JobId, f64)>) -> Result<()> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (id, seconds) in packed {
            let job = self.rows.job(id)?;
            let (key, label_set, pack) = (job.node_key(), job.label_set, job.policy.pack.clone());
            let (node, pack) = (self.rows.node(key)?, pack.unwrap_or_default());
            let kind = (pack.size, node.caller, node.key.clone(), label_set, pack.environment);
            alike.entry(kind).or_default().push((id, seconds as u64));
        }
        for ((size, ..), legs) in alike {
            for (id, next) in deal(legs, size as usize) {
                let policy = Rc::make_mut(&mut self.rows.job(id)?.policy);
                policy.pack.iter_mut().for_each(|pack| pack.next = Some(next));
            }
        }
        Ok(())
    }
}

/// Each leg, the longest first, goes to the shortest batch that has room. Returns the pairs of legs
/// that follow each other. Legs of one length are left to be taken as written.
fn deal(mut legs: Vec<(JobId, u64)>, size: usize) -> Vec<(JobId, JobId)> {
    legs.sort_by_key(|&(_, seconds)| Reverse(seconds));
    if legs.first().map(|leg| leg.1) == legs.last().map(|leg| leg.1) {
        return Vec::new();
    }
    let empty = std::iter::repeat_n(Reverse((0, 0, None)), legs.len().div_ceil(size.max(1)));
    let (mut batches, mut pairs) = (BinaryHeap::from_iter(empty), Vec::new());
    for (id, seconds) in legs {
        let Some(Reverse((total, count, last))) = batches.pop() else { break };
        pairs.extend(last.map(|last| (last, id)));
        if count + 1 < size {
            batches.push(Reverse((total + seconds, count + 1, Some(id))));
        }
    }
    pairs
}
