//! The model of ordered resource groups. The engine's tests in memory include this file too.

use std::collections::{BTreeMap, BTreeSet};

use crate::workflows::Workflow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It is on offer or running.
    Holds,
    Ready,
    /// It waits for its needs or a delay, in a run that is not held.
    Early,
}

#[derive(Clone, Debug)]
pub struct Contender {
    job: i64,
    standing: Standing,
    group: (String, String),
    /// Lower goes first. `None` if it asked for no order.
    rank: Option<i64>,
}

impl Contender {
    /// `None` if the job has no resource group.
    pub fn new(
        workflow: &Workflow,
        run: i64,
        job: i64,
        name: &str,
        standing: Standing,
    ) -> Option<Self> {
        let (.., rule) = workflow.levels(name).next().filter(|_| workflow.dialect == "gitlab")?;
        let group = rule.group.clone()?;
        let rank = match workflow.context["resource_groups"][&group].as_str() {
            Some("oldest_first") => Some(run),
            Some("newest_first") => Some(-run),
            _ => None,
        };
        Some(Self { job, standing, group: (workflow.project.clone(), group), rank })
    }
}

#[derive(Default)]
pub struct Order {
    holders: BTreeSet<i64>,
    /// How often a free group was seen to be kept from a ready job.
    pub kept: usize,
}

impl Order {
    /// After each call: no job got a group out of turn, and none waits though it is its turn.
    pub fn observe(&mut self, contenders: Vec<Contender>) {
        let mut groups = BTreeMap::<_, Vec<&Contender>>::new();
        contenders.iter().for_each(|it| groups.entry(&it.group).or_default().push(it));
        for all in groups.values() {
            let waiting =
                all.iter().filter(|it| it.rank.is_some() && it.standing != Standing::Holds);
            let Some(first) = waiting.clone().min_by_key(|it| (it.rank, it.standing)) else {
                continue;
            };
            match all.iter().find(|it| it.standing == Standing::Holds) {
                Some(holder) => assert!(
                    self.holders.contains(&holder.job) || holder.rank <= first.rank,
                    "{holder:?} went ahead of {first:?}"
                ),
                None => {
                    assert_eq!(first.standing, Standing::Early, "{first:?} waits for a free group");
                    self.kept += waiting.filter(|it| it.standing == Standing::Ready).count().min(1);
                }
            }
        }
        let holders = contenders.iter().filter(|it| it.standing == Standing::Holds);
        self.holders = holders.map(|it| it.job).collect();
    }
}
