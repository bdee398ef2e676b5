//! Every generated job, before rules drop any, and which of them a name refers to.
//!
//! The jobs of a definition, and of a permutation, are adjacent, so a reference is a range.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::job::Job;
use super::needs::{Count, Need};
use super::parallel::permutation_name;
use super::value::{ENTRY_BYTES, Origin, bare, gather};
use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote, suggest};
use crate::stored::gitlab::{Identity, Variables};

pub struct Instance<'a> {
    pub job: &'a Job,
    /// The index of its definition's first job.
    pub first: usize,
    /// Its index among its definition's jobs, from 0.
    pub offset: usize,
    pub identity: Identity,
}

impl<'a> Instance<'a> {
    pub fn matrix(&self) -> Option<&'a Variables> {
        self.job.parallel.permutation(self.offset).map(|(_, permutation)| &permutation.variables)
    }

    /// Its permutation and its number in that, both from 0.
    pub fn coordinates(&self) -> (usize, usize) {
        let instances = self.job.parallel.instances();
        (self.offset / instances, self.offset % instances)
    }

    pub fn blame(&self, error: Error) -> Error {
        self.job.merged.origin.locate(error).in_job(&self.identity.name)
    }
}

/// Adjacent jobs that one need refers to.
#[derive(Clone)]
pub struct Target {
    pub jobs: Range<usize>,
    pub origin: Origin,
    pub artifacts: bool,
    pub optional: bool,
}

/// A job's needs, resolved.
#[derive(Default)]
pub struct Targets {
    pub targets: Vec<Target>,
    /// How many they count as against the limit.
    pub weight: usize,
}

#[derive(Default)]
pub struct Instances<'a> {
    pub all: Vec<Instance<'a>>,
    keys: HashMap<&'a str, Range<usize>>,
    names: HashMap<Rc<str>, usize>,
    permutations: HashMap<String, Range<usize>>,
}

impl<'a> Instances<'a> {
    pub fn new(jobs: &'a [Job], budget: &Budget) -> Result<Self> {
        let total = jobs.iter().map(|job| job.parallel.jobs()).sum();
        budget::within("jobs in a run", total, budget::RUN_JOBS)?;
        let mut instances = Self::default();
        gather(jobs.iter().map(|job| {
            instances
                .add(job, budget)
                .map_err(|error| job.merged.origin.locate(error).in_job(&job.key))
        }))?;
        Ok(instances)
    }

    fn add(&mut self, job: &'a Job, budget: &Budget) -> Result<()> {
        let (first, instances) = (self.all.len(), job.parallel.instances());
        for offset in 0..job.parallel.jobs() {
            let identity = job.parallel.identity(&job.key, offset)?;
            budget.build(2 * ENTRY_BYTES + identity.name.len())?;
            if self.names.insert(identity.name.clone(), first + offset).is_some() {
                return Err(Error::invalid(format!(
                    "another job also has the name {}; rename one of them",
                    quote(&identity.name)
                )));
            }
            self.all.push(Instance { job, first, offset, identity });
        }
        self.keys.insert(&job.key, first..self.all.len());
        if job.parallel.count.is_some() {
            for (label, start) in job.parallel.permutations.keys().zip((first..).step_by(instances))
            {
                self.permutations
                    .insert(permutation_name(&job.key, label), start..start + instances);
            }
        }
        Ok(())
    }

    pub fn name(&self, index: usize) -> &str {
        self.all.get(index).map_or("", |instance| &instance.identity.name)
    }

    /// The jobs that a name refers to, and the first of them.
    fn find(&self, name: &str) -> Option<(Range<usize>, &Instance<'a>)> {
        let exact = self.names.get(name).map(|index| *index..index + 1);
        let jobs =
            exact.or_else(|| self.keys.get(name).or(self.permutations.get(name)).cloned())?;
        self.all.get(jobs.start).map(|first| (jobs, first))
    }

    fn undefined(&self, kind: &str, name: &str, near: Range<usize>) -> Error {
        let of_job =
            self.all.get(near).unwrap_or_default().iter().map(|instance| &*instance.identity.name);
        let keys = self
            .all
            .iter()
            .filter(|instance| instance.offset == 0)
            .map(|instance| &*instance.job.key);
        let advice = if of_job.len() > 0 { suggest(name, of_job) } else { suggest(name, keys) };
        Error::invalid(format!("undefined {kind}: {}; {advice}", bare(name)))
    }

    /// The jobs of the definition that an unknown generated name seems to be meant for.
    fn near(&self, name: &str) -> Range<usize> {
        let key = name.split_once(": [").or(name.rsplit_once(' ')).map(|(key, _)| key);
        key.and_then(|key| self.keys.get(key)).cloned().unwrap_or_default()
    }

    pub fn dependencies(&self, job: &Job) -> Result<Option<Vec<Range<usize>>>> {
        let resolve = |name: &Rc<str>| {
            let (jobs, found) = self
                .find(name)
                .ok_or_else(|| self.undefined("dependency", name, self.near(name)))?;
            check_stage("dependency", job, found).map(|()| jobs)
        };
        let resolved =
            job.dependencies.as_ref().map(|names| names.iter().map(resolve).collect()).transpose();
        resolved.map_err(|error| {
            job.merged.get("dependencies").unwrap_or(&job.merged).origin.locate(error)
        })
    }

    pub fn needs(&self, owner: &Instance, needs: &[Need], budget: &Budget) -> Result<Targets> {
        let mut resolved = Targets::default();
        for need in needs {
            let before = resolved.targets.len();
            self.need(owner, need, &mut resolved, budget)
                .map_err(|error| need.origin.locate(error))?;
            budget.build((resolved.targets.len() - before) * size_of::<Target>())?;
        }
        let mut sorted: Vec<&Target> = resolved.targets.iter().collect();
        sorted.sort_by_key(|target| target.jobs.start);
        if let Some((_, again)) = sorted
            .iter()
            .zip(sorted.iter().skip(1))
            .find(|(one, next)| next.jobs.start < one.jobs.end)
        {
            return Err(again.origin.error(format!(
                "it has the following needs duplicated: {}; name each job once",
                bare(self.name(again.jobs.start))
            )));
        }
        resolved.weight += self.weight(&sorted, budget)?;
        Ok(resolved)
    }

    /// The instances of a permutation count as one need, so adding a count never passes the limit.
    fn weight(&self, sorted: &[&Target], budget: &Budget) -> Result<usize> {
        let (mut weight, mut counted) = (0, None);
        for target in sorted {
            budget.step(target.jobs.len() / 8)?;
            for instance in self.all.get(target.jobs.clone()).unwrap_or_default() {
                let part = instance.matrix().map_or(instance.offset, |_| instance.coordinates().0);
                let unit = Some((instance.first, part));
                weight += usize::from(std::mem::replace(&mut counted, unit) != unit);
            }
        }
        Ok(weight)
    }

    fn need(
        &self,
        owner: &Instance,
        need: &Need,
        resolved: &mut Targets,
        budget: &Budget,
    ) -> Result<()> {
        let mut absent = 0;
        let mut unknown = |name: &str| {
            absent += 1;
            if need.optional { Ok(()) } else { Err(self.undefined("need", name, self.near(name))) }
        };
        budget.step(8 + need.job.len() / 8 + 8 * need.matrix.as_ref().map_or(0, Vec::len))?;
        let mut picked = Vec::new();
        let Some((jobs, found)) = self.find(&need.job) else {
            resolved.weight += 1;
            return unknown(&need.job);
        };
        let (parallel, size) = (&found.job.parallel, found.job.parallel.instances());
        let instance =
            need.count.map(|count| pick_instance(count, owner, found.job)).transpose()?;
        match &need.matrix {
            Some(labels) if need.job == found.job.key && found.identity.node.is_some() => {
                for label in labels {
                    budget.step(label.len() / 8)?;
                    match parallel.permutations.get_index_of(label) {
                        Some(index) => {
                            picked.push(jobs.start + index * size..jobs.start + (index + 1) * size)
                        }
                        None => unknown(&permutation_name(&need.job, label))?,
                    }
                }
            }
            _ => picked.push(jobs),
        }
        if let Some(instance) = instance {
            let all = picked.iter().flat_map(|jobs| jobs.clone().step_by(size));
            let is_single = picked.iter().any(|jobs| jobs.len() < size);
            if is_single && found.coordinates().1 != instance {
                unknown(&format!("{} with count {}", need.job, instance + 1))?;
                picked.clear();
            } else if !is_single {
                picked = all.map(|start| start + instance..start + instance + 1).collect();
            }
        }
        resolved.weight += absent;
        for jobs in picked {
            check_stage("need", owner.job, found)?;
            resolved.targets.push(Target {
                jobs,
                origin: need.origin.clone(),
                artifacts: need.artifacts,
                optional: need.optional,
            });
        }
        Ok(())
    }
}

/// The instance, from 0, that a need's count picks in each permutation of `needed`.
fn pick_instance(count: Count, owner: &Instance, needed: &Job) -> Result<usize> {
    let name = || quote(&needed.key);
    let problem = match (count, owner.job.parallel.count, needed.parallel.count) {
        (Count::Paired, None, _) => "a need has $[[ count.INDEX ]], but this job does not use count; give it one, or name a fixed instance".to_owned(),
        (_, _, None) => format!("a need has a count, but the job {} does not use count; leave the count out", name()),
        (Count::Paired, Some(own), Some(other)) if own == other => return Ok(owner.coordinates().1),
        (Count::Paired, Some(own), Some(other)) => {
            format!("$[[ count.INDEX ]] pairs jobs with the same count; this job has {own} and {} has {other}", name())
        }
        (Count::Fixed(index), _, Some(total)) => match usize::try_from(index) {
            Ok(index) if (1..=total).contains(&index) => return Ok(index - 1),
            _ => format!("a need's count of {index} is out of range; {} has the instances 1 to {total}", name()),
        },
    };
    Err(Error::invalid(problem))
}

fn check_stage(kind: &str, job: &Job, found: &Instance) -> Result<()> {
    if found.job.stage <= job.stage {
        return Ok(());
    }
    let (name, later, own) =
        (bare(&found.job.key), quote(&found.job.stage_name), quote(&job.stage_name));
    Err(Error::invalid(format!(
        "{kind} {name} is not defined in current or prior stages; it is in {later}, after {own}"
    )))
}
