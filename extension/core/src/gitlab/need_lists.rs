//! Resolves and checks the needs of generated jobs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::instances::{Instance, Instances, Targets};
use super::needs::Needs;
use super::request::Request;
use super::value::gather;
use super::{limits, parallel};
use crate::error::{Error, Result, quote};

/// Identifies a list: the definition, the rule whose needs apply, and the permutation and
/// instance if the needs depend on them.
type ListKey = (usize, Option<usize>, Option<usize>, Option<usize>);

/// Resolved lists of needs, each made once for all the generated jobs that have the same.
pub struct Lists<'a> {
    instances: &'a Instances<'a>,
    request: &'a Request<'a>,
    pub lists: Vec<Targets>,
    known: HashMap<ListKey, usize>,
}

impl<'a> Lists<'a> {
    pub fn new(instances: &'a Instances<'a>, request: &'a Request<'a>) -> Self {
        Self { instances, request, lists: Vec::new(), known: HashMap::new() }
    }

    pub fn resolve(
        &mut self,
        instance: &Instance,
        rule: Option<usize>,
        needs: &Needs,
    ) -> Result<usize> {
        let (budget, (permutation, number)) = (self.request.budget, instance.coordinates());
        budget.step(needs.entries.len())?;
        let key = (
            instance.first,
            rule,
            needs.uses_matrix.then_some(permutation),
            needs.is_paired().then_some(number),
        );
        if let Some(list) = self.known.get(&key) {
            return Ok(*list);
        }
        let own = needs
            .uses_matrix
            .then(|| needs.for_permutation(instance.matrix(), budget))
            .transpose()?;
        let list =
            self.instances.needs(instance, &own.as_ref().unwrap_or(needs).entries, budget)?;
        self.check_names(&list)?;
        self.lists.push(list);
        self.known.insert(key, self.lists.len() - 1);
        Ok(self.lists.len() - 1)
    }

    /// A long matrix may give a job any name, but GitLab lets no other job need it.
    fn check_names(&self, list: &Targets) -> Result<()> {
        for target in &list.targets {
            self.request.budget.step(target.jobs.len() / 8)?;
            for name in target.jobs.clone().map(|job| self.instances.name(job)) {
                parallel::check_length("the needed job's name", name, limits::NAME_CHARS)
                    .map_err(|error| target.origin.locate(error))?;
            }
        }
        Ok(())
    }

    /// Resolves what one definition's jobs refer to, whether or not they will exist.
    pub fn validate(&mut self, instances: &[Instance]) -> Result<Vec<Option<usize>>> {
        if let Some(first) = instances.first() {
            let blame = |error: Error| first.job.merged.origin.locate(error).in_job(&first.job.key);
            self.instances.dependencies(first.job).map_err(blame)?;
            // If a rule's needs use the matrix, they are checked only for the jobs that the rule matches.
            for (index, rule) in first.job.rules.iter().flatten().enumerate() {
                if let Some(needs) = rule.needs.as_ref().filter(|needs| !needs.uses_matrix) {
                    self.resolve(first, Some(index), needs).map_err(blame)?;
                }
            }
        }
        let own = |instance: &Instance| {
            let list = instance.job.needs.as_ref().map(|needs| self.resolve(instance, None, needs));
            list.transpose().map_err(|error| instance.blame(error))
        };
        instances.iter().map(own).collect()
    }

    /// Checks the lists in use, each once, against the limit and the jobs that rules left out.
    pub fn check_present(
        &self,
        needs_of: &[Option<usize>],
        members: &dyn Fn(&Range<usize>) -> Range<usize>,
    ) -> Result<()> {
        let mut checked = HashSet::new();
        let users = self
            .instances
            .all
            .iter()
            .zip(needs_of)
            .filter_map(|(instance, list)| Some((instance, (*list)?)));
        let lists = users
            .filter(|(_, list)| checked.insert(*list))
            .filter_map(|(instance, list)| Some((instance, self.lists.get(list)?)));
        gather(lists.map(|(instance, list)| {
            self.check_list(list, members).map_err(|error| instance.blame(error))
        }))
        .map(drop)
    }

    fn check_list(
        &self,
        list: &Targets,
        members: &dyn Fn(&Range<usize>) -> Range<usize>,
    ) -> Result<()> {
        let limit = self.request.needs_limit;
        if list.weight > limit {
            return Err(Error::invalid(format!(
                "one job can only need {limit} others, but you have listed {}; wait for a stage instead, or raise the context's needs_limit",
                list.weight
            )));
        }
        for target in list
            .targets
            .iter()
            .filter(|target| !target.optional && members(&target.jobs).len() < target.jobs.len())
        {
            if let Some(absent) =
                target.jobs.clone().find(|job| members(&(*job..job + 1)).is_empty())
            {
                let name = quote(self.instances.name(absent));
                return Err(target.origin.error(format!("it needs {name}, but {name} does not exist in the pipeline: its rules, only or except left it out. To need a job that is sometimes absent, add `optional: true`")));
            }
        }
        Ok(())
    }
}
