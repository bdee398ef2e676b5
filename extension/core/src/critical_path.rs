//! Gives each leg of a plan its path: the seconds that it is expected to take, and all that must
//! follow it in its run. The leg with the longest path is offered first.

use std::collections::HashMap;

use crate::budget::{self, NAME_CHARS};
use crate::durations::{Given, key_hash, name_hash};
use crate::plan::{Leg, Node};
use crate::stored::Start;

/// The hashes under which something may have been learnt of these nodes.
pub fn hashes(nodes: &[Node]) -> Vec<i64> {
    let mut hashes = Vec::new();
    for node in nodes {
        hashes.extend(node.late.then(|| key_hash(&node.key)));
        for leg in &node.legs.legs {
            match &leg.scope {
                Some(scope) => hashes.extend(self::hashes(&scope.nodes)),
                None => hashes.push(hash_of(leg)),
            }
        }
    }
    hashes
}

fn hash_of(leg: &Leg) -> i64 {
    name_hash(&budget::shortened(leg.name.as_str(), NAME_CHARS))
}

pub struct Estimator<'a> {
    pub given: &'a Given,
    /// Whole seconds, by hash.
    pub learnt: HashMap<i64, i32>,
    pub interrupt: fn(),
}

impl Estimator<'_> {
    /// Sets the `seconds` and `path` of every leg, and each node's `seconds_after`. `after` is what
    /// follows all these nodes. Returns how long they take together.
    pub fn estimate(&self, nodes: &mut [Node], after: f64) -> f64 {
        let same_matrix = |one: &Node, next: &Node| one.key == next.key;
        let mut spans = Vec::with_capacity(nodes.len());
        for matrix in nodes.chunk_by_mut(same_matrix) {
            matrix.iter_mut().for_each(|node| self.time_legs(node));
            if keeps_order(matrix) {
                spans.extend(std::iter::repeat_n(span(matrix), matrix.len()));
            } else {
                spans.extend(matrix.chunks(1).map(span));
            }
        }
        let waits = Vec::from_iter(nodes.iter().map(|node| node.waits_for.as_slice()));
        let paths = longest_paths(&spans, &waits);
        for ((node, path), span) in nodes.iter_mut().zip(&paths).zip(spans) {
            node.seconds_after = Some(path - span);
            node.legs.legs.iter_mut().for_each(|leg| leg.path = leg.seconds);
            lengthen(&mut node.legs.legs, path - span);
        }
        for matrix in nodes.chunk_by_mut(same_matrix).filter(|matrix| keeps_order(matrix)) {
            let last = matrix.iter().filter_map(|node| node.seconds_after).fold(0.0, f64::max);
            let path = span(matrix) + last;
            matrix.iter_mut().for_each(|node| level(&mut node.legs.legs, path));
        }
        lengthen_nodes(nodes, after);
        paths.into_iter().fold(0.0, f64::max)
    }

    /// A leg of which nothing is known takes no time.
    fn time_legs(&self, Node { key, late, legs, .. }: &mut Node) {
        (self.interrupt)();
        let learnt = |hash: i64| self.learnt.get(&hash).copied().map(f64::from);
        for leg in &mut legs.legs {
            let given = self.given.for_leg(&leg.name, key, leg.placeholder).map(f64::round);
            leg.seconds = match &mut leg.scope {
                Some(scope) => {
                    let inside = self.estimate(&mut scope.nodes, 0.0);
                    lengthen_nodes(&mut scope.nodes, (given.unwrap_or(0.0) - inside).max(0.0));
                    given.unwrap_or(0.0).max(inside)
                }
                None if self.learnt.is_empty() => given.unwrap_or(0.0),
                None => given.or_else(|| learnt(hash_of(leg))).unwrap_or(0.0),
            };
        }
        // The real legs may get other names than these, so the first stands for them all.
        if *late
            && legs.legs.iter().all(|leg| leg.seconds == 0.0)
            && let Some(first) = legs.legs.first_mut()
            && self.given.for_job(&first.name, key).is_none()
        {
            let given = self.given.for_legs_of(&first.name, key).map(f64::round);
            first.seconds = given.or_else(|| learnt(key_hash(key))).unwrap_or(0.0);
        }
    }
}

fn legs(nodes: &[Node]) -> impl Iterator<Item = &Leg> {
    nodes.iter().flat_map(|node| &node.legs.legs)
}

/// People rely on the order of such legs for their deploys. A GitLab matrix has a node for each leg.
fn keeps_order(matrix: &[Node]) -> bool {
    legs(matrix).nth(1).is_some()
        && (matrix.iter().any(|node| node.legs.max_parallel.is_some()) || has_groups(matrix))
}

/// The groups of called jobs count too: they are joined in the order that their callers start.
fn has_groups(nodes: &[Node]) -> bool {
    legs(nodes).any(|leg| {
        !leg.policy.concurrency.is_empty()
            || leg.scope.as_ref().is_some_and(|scope| has_groups(&scope.nodes))
    })
}

/// How long these legs take with runners to spare, within their `max-parallel` and their groups.
/// Nothing waits for an optional job.
fn span(matrix: &[Node]) -> f64 {
    let (mut longest, mut total, mut groups) = (0.0_f64, 0.0, HashMap::new());
    for leg in legs(matrix).filter(|leg| leg.policy.start != Start::Optional) {
        (longest, total) = (longest.max(leg.seconds), total + leg.seconds);
        for wanted in &leg.policy.concurrency {
            let in_group: &mut f64 = groups.entry(&wanted.group).or_default();
            *in_group += leg.seconds;
            longest = longest.max(*in_group);
        }
    }
    let cap = matrix.iter().find_map(|node| node.legs.max_parallel);
    cap.map_or(longest, |cap| longest.max((total / f64::from(cap.max(1))).ceil()))
}

fn lengthen_nodes(nodes: &mut [Node], seconds: f64) {
    for node in nodes.iter_mut().filter(|_| seconds > 0.0) {
        node.seconds_after = node.seconds_after.map(|after| after + seconds);
        lengthen(&mut node.legs.legs, seconds);
    }
}

fn lengthen(legs: &mut [Leg], seconds: f64) {
    for leg in legs {
        leg.path += seconds;
        leg.scope.iter_mut().for_each(|scope| lengthen_nodes(&mut scope.nodes, seconds));
    }
}

/// Gives one path to these legs and to all the jobs that they call, so they start as written.
fn level(legs: &mut [Leg], path: f64) {
    for leg in legs {
        (leg.seconds, leg.path) = (0.0, path);
        for node in leg.scope.iter_mut().flat_map(|scope| &mut scope.nodes) {
            node.seconds_after = None;
            level(&mut node.legs.legs, path);
        }
    }
}

/// For each task, its own span and the longest chain of those that wait for it. `waits` has the
/// tasks that each one waits for, by their index.
pub fn longest_paths(spans: &[f64], waits: &[impl AsRef<[usize]>]) -> Vec<f64> {
    let waits_of = |task: usize| waits.get(task).map_or(&[][..], AsRef::as_ref);
    let mut tasks = Vec::from_iter(spans.iter().map(|&span| Task { span, after: 0.0, waiting: 0 }));
    for &earlier in waits.iter().flat_map(AsRef::as_ref) {
        tasks.get_mut(earlier).into_iter().for_each(|task| task.waiting += 1);
    }
    let last = tasks.iter().enumerate().filter(|(_, task)| task.waiting == 0);
    let mut settled = Vec::from_iter(last.map(|(index, task)| (index, task.span)));
    while let Some((index, path)) = settled.pop() {
        for &earlier in waits_of(index) {
            let Some(task) = tasks.get_mut(earlier) else { continue };
            (task.after, task.waiting) = (task.after.max(path), task.waiting - 1);
            settled.extend((task.waiting == 0).then_some((earlier, task.span + task.after)));
        }
    }
    tasks.into_iter().map(|task| task.span + task.after).collect()
}

struct Task {
    span: f64,
    after: f64,
    /// How many of those that wait for it have no path yet.
    waiting: usize,
}
