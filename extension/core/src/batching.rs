//! Places pieces in batches. The plan and the live run both use `place`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::stored::{Joins, Load, Piece, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// An index into the batches, oldest first.
    pub batch: usize,
    pub joined: bool,
    /// A code, then `: ` and a sentence.
    pub reason: String,
}

/// Places `pieces`, which come in step order, in the `open` batches or in new ones after them.
///
/// Each piece goes to the oldest batch that can take it, which is found in logarithmic time. From a
/// step that is a break on, the batches before it are passed over, and the caller must close them.
pub fn place<'a>(
    open: &mut Vec<Load>,
    pieces: impl IntoIterator<Item = &'a Piece>,
) -> Vec<Placement> {
    let mut index = Index::default();
    for (batch, load) in open.iter().enumerate() {
        index.close_for_step(batch, load);
    }
    let mut last_break = None;
    let place_one = |piece: &Piece| {
        if piece.safeguards.is_break() && last_break.replace(piece.step) != Some(piece.step) {
            index = Index::default();
        }
        index.reopen_before(piece.step, open);
        let (batch, joined, reason) = match index.oldest_for(piece) {
            Ok(batch) => (batch, true, JOINED),
            Err(reason) => {
                open.push(Load { workspaces: 0, ..Load::of(piece) });
                (open.len() - 1, false, reason)
            }
        };
        let load = &mut open[batch];
        load.workspaces = load.workspaces.saturating_add(piece.workspaces);
        load.last_step = piece.step;
        index.close_for_step(batch, load);
        Placement { batch, joined, reason: reason.to_owned() }
    };
    pieces.into_iter().map(place_one).collect()
}

const JOINED: &str =
    "joined: an earlier batch has the same ref, environment and runs_on, and room for it";
const FIRST: &str = "first: there is no batch to join";
const APPROVAL: &str = "approval: its step waits for a person, so all earlier batches close";
const LOCK: &str = "lock: its step may wait for another run, so all earlier batches close";
const MERGE_STEPS: &str = "merge_steps: the setting does not let this kind of step join a batch";
const REF: &str = "ref: no batch is on its ref";
const ENVIRONMENT: &str = "environment: no batch on its ref has its environment";
const RUNS_ON: &str = "runs_on: no batch with its ref and environment has its labels";
const PHASE: &str = "phase: every matching batch belongs to the other phase";
const CAP: &str = "cap: with it, every matching batch would pass max_workspaces_per_batch";
const SAME_STEP: &str =
    "same_step: every matching batch with room already holds a piece of this step";

#[derive(Default)]
struct Index {
    /// A tree for each phase.
    sites: BTreeMap<Site, [LoadTree; 2]>,
    /// Batches that take nothing until their last step is over, as (that step, batch).
    closed_for_step: BinaryHeap<Reverse<(u32, usize)>>,
}

impl Index {
    fn close_for_step(&mut self, batch: usize, load: &Load) {
        self.record(batch, load, Lightest { any: load.workspaces.into(), free: NONE });
        self.closed_for_step.push(Reverse((load.last_step, batch)));
    }

    fn reopen_before(&mut self, step: u32, open: &[Load]) {
        while let Some(&Reverse((last_step, batch))) = self.closed_for_step.peek()
            && last_step < step
        {
            self.closed_for_step.pop();
            let load = &open[batch];
            self.record(
                batch,
                load,
                Lightest { any: load.workspaces.into(), free: load.workspaces.into() },
            );
        }
    }

    fn record(&mut self, batch: usize, load: &Load, weight: Lightest) {
        self.sites.entry(load.site.clone()).or_default()[load.phase as usize].set(batch, weight);
    }

    /// The batch for this piece, or else the test that stopped the batch which got furthest.
    fn oldest_for(&self, piece: &Piece) -> Result<usize, &'static str> {
        if piece.safeguards.is_break() {
            return Err(if piece.safeguards.approval { APPROVAL } else { LOCK });
        } else if self.sites.is_empty() {
            return Err(FIRST);
        }
        let phases = match piece.joins {
            Joins::Never => return Err(MERGE_STEPS),
            Joins::OwnPhase => piece.phase as usize..=piece.phase as usize,
            Joins::Any => 0..=1,
        };
        let trees = &self.sites.get(&piece.site).ok_or_else(|| self.mismatch(&piece.site))?[phases];
        let heaviest =
            piece.cap.map_or(NONE - 1, |cap| i64::from(cap) - i64::from(piece.workspaces));
        let oldest = trees.iter().filter_map(|tree| tree.oldest_free(heaviest)).min();
        oldest.ok_or_else(|| {
            match trees.iter().map(|tree| tree.lightest().any).fold(NONE, i64::min) {
                NONE => PHASE,
                lightest if lightest > heaviest => CAP,
                _ => SAME_STEP,
            }
        })
    }

    /// Sites sort by ref and then environment, so the nearest match is a neighbour.
    fn mismatch(&self, site: &Site) -> &'static str {
        let neighbours = [self.sites.range(..site).next_back(), self.sites.range(site..).next()];
        let mut on_ref = neighbours
            .into_iter()
            .flatten()
            .filter(|(other, _)| other.git_ref == site.git_ref)
            .peekable();
        if on_ref.peek().is_none() {
            REF
        } else if on_ref.any(|(other, _)| other.environment == site.environment) {
            RUNS_ON
        } else {
            ENVIRONMENT
        }
    }
}

const NONE: i64 = i64::MAX;

/// The fewest workspaces in any batch of a range, and in any that is free to take a piece.
#[derive(Clone, Copy)]
struct Lightest {
    any: i64,
    free: i64,
}

impl Lightest {
    const EMPTY: Self = Self { any: NONE, free: NONE };

    fn min(self, other: Self) -> Self {
        Self { any: self.any.min(other.any), free: self.free.min(other.free) }
    }
}

/// The batches of one site and phase, oldest first, under a tree of minimums.
#[derive(Default)]
struct LoadTree {
    batches: Vec<usize>,
    /// The root is at 1, the children of `n` at `2n` and `2n + 1`, and the leaves in the second half.
    tree: Vec<Lightest>,
}

impl LoadTree {
    fn lightest(&self) -> Lightest {
        self.tree.get(1).copied().unwrap_or(Lightest::EMPTY)
    }

    /// `batch` is in the tree already, or is newer than all that are.
    fn set(&mut self, batch: usize, weight: Lightest) {
        let slot = self.batches.binary_search(&batch).unwrap_or_else(|end| {
            self.batches.push(batch);
            end
        });
        if slot == self.tree.len() / 2 {
            let old = std::mem::replace(&mut self.tree, vec![Lightest::EMPTY; (4 * slot).max(2)]);
            for (slot, weight) in old.into_iter().skip(slot).enumerate() {
                self.set_leaf(slot, weight);
            }
        }
        self.set_leaf(slot, weight);
    }

    fn set_leaf(&mut self, slot: usize, weight: Lightest) {
        let mut node = self.tree.len() / 2 + slot;
        self.tree[node] = weight;
        while node > 1 {
            node /= 2;
            self.tree[node] = self.tree[2 * node].min(self.tree[2 * node + 1]);
        }
    }

    fn oldest_free(&self, heaviest: i64) -> Option<usize> {
        if self.lightest().free > heaviest {
            return None;
        }
        let (mut node, leaves) = (1, self.tree.len() / 2);
        while node < leaves {
            node = 2 * node + usize::from(self.tree[2 * node].free > heaviest);
        }
        self.batches.get(node - leaves).copied()
    }
}
