//! Cuts a step into pieces. This never looks at batches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;

use super::step::{Step, Target, Workspace};
use crate::budget::{self, Budget};
use crate::error::Result;
use crate::stored::steps::{Settings, WorkspaceName};
use crate::stored::{Piece, Site};

/// A site is copied into the piece, its batch, its payload, and its labels or the index of batches.
const SITE_COPIES: usize = 4;

/// The workspaces of one piece, sorted.
pub type Slice<'a> = Vec<&'a Workspace>;

pub fn names<'a>(slice: &Slice<'a>) -> Vec<WorkspaceName<'a>> {
    slice
        .iter()
        .map(|each| WorkspaceName {
            dir: (&each.dir).into(),
            name: (&each.name).into(),
            earlier: None,
        })
        .collect()
}

pub fn within_job_limit(pieces: usize) -> Result<()> {
    budget::within("pieces in one run", pieces, budget::RUN_JOBS)
}

pub fn pieces<'a>(
    step: &'a Step,
    settings: &Settings,
    budget: &Budget,
) -> Result<Vec<(Piece, Slice<'a>)>> {
    let slices = slices(step, settings.cap());
    within_job_limit(slices.len())?;
    let ranks = ranks(step, &slices);
    let piece = |(slice, rank): (Slice<'a>, u32)| {
        let site = step.site(slice.first().map(|workspace| workspace.target).unwrap_or_default());
        budget.build(size_of::<(Piece, Slice)>() + SITE_COPIES * bytes(&site))?;
        let piece = Piece {
            step: step.number,
            site,
            phase: step.kind.phase(),
            joins: settings.joins(step.kind),
            workspaces: slice.len() as u32,
            cap: settings.cap(),
            rank,
            safeguards: step.safeguards,
            ..Piece::default()
        };
        Ok((piece, slice))
    };
    slices.into_iter().zip(ranks).map(piece).collect()
}

fn bytes(site: &Site) -> usize {
    let labels: usize = site.runs_on.iter().map(|label| size_of::<String>() + label.len()).sum();
    site.git_ref.len() + site.environment.as_ref().map_or(0, String::len) + labels
}

/// In order of group, round and slice.
pub fn slices<'a>(step: &'a Step, cap: Option<u32>) -> Vec<Slice<'a>> {
    let Some(workspaces) = &step.workspaces else {
        return vec![Vec::new()];
    };
    let mut groups: IndexMap<Target, Slice> = IndexMap::new();
    for workspace in workspaces {
        groups.entry(workspace.target).or_default().push(workspace);
    }
    let size = cap.map_or(usize::MAX, |cap| cap as usize);
    let costed = is_costed(step);
    let slice = |round: Slice<'a>| {
        if costed { deal(round, size) } else { round.chunks(size).map(<[_]>::to_vec).collect() }
    };
    groups.values().flat_map(|group| rounds(group)).flat_map(slice).collect()
}

/// Two workspaces of one directory cannot be worked on together: its k-th goes to round k.
fn rounds<'a>(group: &[&'a Workspace]) -> Vec<Slice<'a>> {
    let mut rounds: Vec<Slice> = Vec::new();
    for directory in group.chunk_by(|a, b| a.dir == b.dir) {
        rounds.resize_with(rounds.len().max(directory.len()), Vec::new);
        for (round, workspace) in rounds.iter_mut().zip(directory) {
            round.push(workspace);
        }
    }
    rounds
}

fn is_costed(step: &Step) -> bool {
    step.workspaces.iter().flatten().any(|workspace| workspace.cost.is_some())
}

fn cost(workspace: &Workspace) -> f64 {
    workspace.cost.unwrap_or(1.0)
}

/// Gives the costliest workspace left to the cheapest piece with room.
fn deal(mut round: Slice<'_>, size: usize) -> Vec<Slice<'_>> {
    let mut slices = vec![Vec::new(); round.len().div_ceil(size)];
    // Costs are never negative, so their bits order as they do.
    let mut cheapest: BinaryHeap<_> =
        (0..slices.len()).map(|index| Reverse((0_f64.to_bits(), index))).collect();
    round.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    for workspace in round {
        let Some(Reverse((total, index))) = cheapest.pop() else { break };
        slices[index].push(workspace);
        if slices[index].len() < size {
            cheapest.push(Reverse(((f64::from_bits(total) + cost(workspace)).to_bits(), index)));
        }
    }
    for slice in &mut slices {
        slice.sort_by(|a, b| a.dir.cmp(&b.dir));
    }
    slices
}

/// Each piece's index in the order of offering: costliest first, if the step has costs.
fn ranks(step: &Step, slices: &[Slice]) -> Vec<u32> {
    let mut order: Vec<usize> = (0..slices.len()).collect();
    if is_costed(step) {
        order.sort_by_cached_key(|&index| {
            Reverse(slices[index].iter().copied().map(cost).sum::<f64>().to_bits())
        });
    }
    let mut ranks = vec![0; slices.len()];
    for (rank, index) in (0..).zip(order) {
        ranks[index] = rank;
    }
    ranks
}
