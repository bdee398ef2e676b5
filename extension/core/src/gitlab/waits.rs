//! What waits for what. Barriers stand in for stages and for sets that several jobs need, so that
//! the edges grow with the number of jobs and not with its square.

use std::collections::HashMap;
use std::ops::Range;

use super::pipeline::{Needed, Pipeline};
use crate::budget::Budget;
use crate::error::Result;
use crate::plan::Node;

/// Connects `nodes`, which has one for each member, and adds the barriers after them.
pub fn connect(pipeline: &Pipeline, nodes: &mut Vec<Node>) -> Result<()> {
    let budget = pipeline.request.budget;
    let mut barriers = Barriers { first: nodes.len(), nodes: Vec::new(), budget };
    let lists = barriers.for_needs(pipeline)?;
    // `stage_barrier` waits for all members before `covered`.
    let (mut stage_barrier, mut covered, mut stage) = (None, 0, (0, 0));
    for (index, (member, node)) in pipeline.members.iter().zip(nodes.iter_mut()).enumerate() {
        if member.instance.job.stage != stage.0 {
            stage = (member.instance.job.stage, index);
        }
        if let Some(needs) = pipeline.needs_of(member) {
            let waits_for =
                member.needs.and_then(|list| lists.get(&list)).cloned().unwrap_or_default();
            budget.build(
                (waits_for.len() + needs.iter().map(|needed| needed.members.len()).sum::<usize>())
                    * size_of::<usize>(),
            )?;
            node.waits_for = waits_for;
            node.reads = needs.iter().flat_map(|needed| needed.members.clone()).collect();
            node.skips_early = true;
            continue;
        }
        if covered < stage.1 {
            stage_barrier =
                Some(barriers.add((covered..stage.1).chain(stage_barrier).collect(), false)?);
            covered = stage.1;
        }
        node.waits_for = stage_barrier.into_iter().collect();
    }
    nodes.append(&mut barriers.nodes);
    Ok(())
}

struct Barriers<'a> {
    /// The index that the first of them will have.
    first: usize,
    nodes: Vec<Node>,
    budget: &'a Budget,
}

impl Barriers<'_> {
    fn add(&mut self, waits_for: Vec<usize>, skips_early: bool) -> Result<usize> {
        self.budget.build(size_of::<Node>() + waits_for.len() * size_of::<usize>())?;
        self.nodes.push(Node { waits_for, skips_early, ..Node::default() });
        Ok(self.first + self.nodes.len() - 1)
    }

    /// What each of `users` waits for: the nodes, or one barrier for them if that takes fewer rows.
    fn share(&mut self, nodes: Vec<usize>, users: usize) -> Result<Vec<usize>> {
        self.budget.build(nodes.len() * size_of::<usize>())?;
        if nodes.len() * users > nodes.len() + users + 1 {
            Ok(vec![self.add(nodes, true)?])
        } else {
            Ok(nodes)
        }
    }

    /// What to wait for, for each list of needs that is in use.
    fn for_needs(&mut self, pipeline: &Pipeline) -> Result<HashMap<usize, Vec<usize>>> {
        let mut lists: indexmap::IndexMap<usize, (&[Needed], usize)> = indexmap::IndexMap::new();
        for member in &pipeline.members {
            if let Some((list, needs)) = member.needs.zip(pipeline.needs_of(member)) {
                lists.entry(list).or_insert((needs, 0)).1 += 1;
            }
        }
        let mut users: indexmap::IndexMap<&Range<usize>, usize> = indexmap::IndexMap::new();
        for needed in lists.values().flat_map(|(needs, _)| *needs) {
            *users.entry(&needed.members).or_default() += 1;
        }
        let mut ranges = HashMap::new();
        for (members, users) in users {
            ranges.insert(members, self.share(members.clone().collect(), users)?);
        }
        let mut waits = HashMap::new();
        for (list, (needs, users)) in lists {
            let nodes = needs
                .iter()
                .filter_map(|needed| ranges.get(&needed.members))
                .flatten()
                .copied()
                .collect();
            waits.insert(list, self.share(nodes, users)?);
        }
        Ok(waits)
    }
}
