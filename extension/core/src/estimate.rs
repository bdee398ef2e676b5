//! How much longer a run that is under way will take.

use std::collections::HashMap;

use crate::critical_path::longest_paths;
use crate::engine::state::NodeId;

/// A node that has not ended.
pub struct OpenNode {
    pub id: NodeId,
    /// The node of the caller whose scope it is in.
    pub outer: Option<NodeId>,
    pub waits_for: Vec<NodeId>,
    /// Its `max-parallel`, or 0.
    pub cap: i32,
}

/// A job that has not ended.
pub struct OpenJob {
    pub node: NodeId,
    /// Seconds until its delay ends.
    pub delay: f64,
    /// Seconds of work that it has left.
    pub work: f64,
    pub is_running: bool,
    pub is_on_offer: bool,
}

/// The longest path through what is left. While jobs wait for a runner, it is at least the time that
/// the runners which the run has now need for all the work.
pub fn seconds_left(nodes: &[OpenNode], jobs: &[OpenJob]) -> f64 {
    let mut legs: HashMap<NodeId, (f64, f64)> = HashMap::new();
    for job in jobs {
        let (longest, total) = legs.entry(job.node).or_default();
        (*longest, *total) = (longest.max(job.delay + job.work), *total + job.work);
    }
    // A node is two tasks, its start and its end, so that the scopes of its callers fit in between.
    let starts: HashMap<NodeId, usize> =
        nodes.iter().map(|node| node.id).zip((0..).step_by(2)).collect();
    let (mut spans, mut waits) = (Vec::new(), Vec::<Vec<usize>>::new());
    for node in nodes {
        let (longest, total) = legs.get(&node.id).copied().unwrap_or_default();
        let span = if node.cap > 0 { longest.max(total / f64::from(node.cap)) } else { longest };
        let ends = node.waits_for.iter().filter_map(|id| Some(starts.get(id)? + 1));
        let outer = node.outer.and_then(|id| starts.get(&id).copied());
        waits.extend([ends.chain(outer).collect(), vec![spans.len()]]);
        spans.extend([0.0, span]);
    }
    for (node, end) in nodes.iter().zip((1..).step_by(2)) {
        let outer_end = node.outer.and_then(|id| waits.get_mut(starts.get(&id)? + 1));
        outer_end.into_iter().for_each(|waits| waits.push(end));
    }
    let path = longest_paths(&spans, &waits).into_iter().fold(0.0, f64::max);

    let runners = jobs.iter().filter(|job| job.is_running).count();
    if runners == 0 || !jobs.iter().any(|job| job.is_on_offer) {
        return path;
    }
    path.max(jobs.iter().map(|job| job.work).sum::<f64>() / runners as f64)
}
