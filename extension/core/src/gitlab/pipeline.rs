//! Decides which generated jobs exist, and what each of them needs.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexSet;

use super::config::{AutoCancel, Config};
use super::cycles;
use super::generated::Facts;
use super::instances::{Instance, Instances, Targets};
use super::limits;
use super::need_lists::Lists;
use super::request::Request;
use super::rules::{self, Rule};
use super::settings;
use super::value::{ENTRY_BYTES, gather};
use super::variables::{Expansion, Layers};
use crate::error::{Error, Result, quote};
use crate::stored::gitlab::Variables;

pub struct Pipeline<'a> {
    pub request: &'a Request<'a>,
    pub name: Option<String>,
    pub auto_cancel: AutoCancel,
    /// The top-level variables, under those of the matching workflow rule.
    pub variables: Variables,
    /// The jobs that exist, in order. With none, there is no pipeline.
    pub members: Vec<Member<'a>>,
    /// Lists of needs, which jobs share where they can.
    pub needs: Vec<Vec<Needed>>,
}

pub struct Member<'a> {
    pub instance: Instance<'a>,
    /// The rule that let it in, and that rule's index.
    pub rule: Option<(usize, &'a Rule)>,
    /// An index into `Pipeline::needs`.
    pub needs: Option<usize>,
    /// Its explicit `dependencies`, as ranges of members.
    pub dependencies: Option<Rc<[Range<usize>]>>,
}

/// One or more adjacent members that a job needs.
pub struct Needed {
    pub members: Range<usize>,
    pub artifacts: bool,
}

/// The rule and the list of needs of a job that exists.
#[derive(Clone, Copy)]
struct Admission<'a> {
    rule: Option<(usize, &'a Rule)>,
    needs: Option<usize>,
}

impl<'a> Pipeline<'a> {
    pub fn build(config: &'a Config, request: &'a Request<'a>) -> Result<Self> {
        let instances = Instances::new(&config.jobs, request.budget)?;
        let mut lists = Lists::new(&instances, request);
        let by_job = || instances.all.chunk_by(|one, next| one.first == next.first);
        let written = gather(by_job().map(|instances| lists.validate(instances)))?.concat();
        cycles::check(&instances, &written, &lists.lists, request.budget)?;

        let (mut pipeline, runs) = Self::from_workflow(config, request)?;
        if !runs {
            return Ok(pipeline);
        }
        let admit = |instance: &Instance<'a>| {
            pipeline.admit(instance, &mut lists).map_err(|error| instance.blame(error))
        };
        let admissions = instances.all.iter().map(admit).collect::<Result<Vec<_>>>()?;
        // `ranks[i]` is the number of members before the generated job `i`.
        let mut ranks = vec![0];
        ranks.extend(admissions.iter().scan(0, |members, admission| {
            *members += usize::from(admission.is_some());
            Some(*members)
        }));
        let members = |jobs: &Range<usize>| {
            ranks.get(jobs.start).map_or(0, |rank| *rank)
                ..ranks.get(jobs.end).map_or(0, |rank| *rank)
        };

        let effective: Vec<_> = admissions
            .iter()
            .map(|admission| admission.and_then(|admission| admission.needs))
            .collect();
        lists.check_present(&effective, &members)?;
        cycles::check(&instances, &effective, &lists.lists, request.budget)?;
        pipeline.needs = lists.lists.iter().map(|list| list.present(&members)).collect();

        let mut dependencies = HashMap::new();
        for instance in instances.all.iter().filter(|instance| instance.offset == 0) {
            let present = |all: Vec<Range<usize>>| all.iter().map(members).collect::<Rc<[_]>>();
            dependencies.extend(
                instances.dependencies(instance.job)?.map(|all| (instance.first, present(all))),
            );
        }
        for (instance, admission) in instances.all.into_iter().zip(admissions) {
            let dependencies = dependencies.get(&instance.first).cloned();
            pipeline.members.extend(admission.map(|Admission { rule, needs }| Member {
                instance,
                rule,
                needs,
                dependencies,
            }));
        }
        if pipeline
            .members
            .iter()
            .all(|member| [".pre", ".post"].contains(&&*member.instance.job.stage_name))
        {
            pipeline.members.clear();
        }
        Ok(pipeline)
    }

    /// A pipeline with no jobs yet, and whether `workflow:rules` lets it have any.
    fn from_workflow(config: &Config, request: &'a Request<'a>) -> Result<(Self, bool)> {
        let (workflow, mut variables) = (&config.workflow, config.variables.clone());
        let layers = Layers { global: Some(&config.variables), ..Layers::of(&request.variables) };
        let rule = workflow
            .rules
            .as_ref()
            .map(|rules| rules::admitting(rules, &layers, request))
            .transpose()?;
        let mut auto_cancel = workflow.auto_cancel;
        if let Some(Some((_, rule))) = rule {
            variables.extend(rule.variables.clone());
            auto_cancel = rule.auto_cancel.over(auto_cancel);
        }
        let layers = Layers { global: Some(&variables), ..layers };
        let name = workflow
            .name
            .as_ref()
            .map(|name| layers.expand(name, Expansion::NAME, request.budget))
            .transpose()?;
        let name = name
            .map(|name| name.trim().chars().take(limits::NAME_CHARS).collect::<String>())
            .filter(|name| !name.is_empty());
        Ok((
            Self { request, name, auto_cancel, variables, members: Vec::new(), needs: Vec::new() },
            !matches!(rule, Some(None)),
        ))
    }

    fn admit(&self, instance: &Instance<'a>, lists: &mut Lists) -> Result<Option<Admission<'a>>> {
        let job = instance.job;
        let rule = self.with_variables(instance, None, |variables| match &job.rules {
            Some(rules) => Ok(rules::admitting(rules, variables, self.request)?.map(Some)),
            None => Ok(job.filter.admits(variables, self.request)?.then_some(None)),
        })?;
        let Some(rule) = rule else { return Ok(None) };
        let from_rule = rule.and_then(|(index, rule)| Some((Some(index), rule.needs.as_ref()?)));
        let needs = from_rule.or(job.needs.as_ref().map(|needs| (None, needs)));
        let needs = needs.filter(|(_, needs)| !(job.is_trigger && needs.only_mirror));
        Ok(Some(Admission {
            rule,
            needs: needs.map(|(rule, needs)| lists.resolve(instance, rule, needs)).transpose()?,
        }))
    }

    /// Calls `read` with a generated job's variables.
    pub fn with_variables<T>(
        &self,
        instance: &Instance,
        rule: Option<(usize, &Rule)>,
        read: impl FnOnce(&Layers) -> Result<T>,
    ) -> Result<T> {
        let job = instance.job;
        let layers = Layers {
            global: Some(&self.variables),
            inherit: Some(&job.inherited_variables),
            job: Some(&job.variables),
            matrix: instance.matrix(),
            rule: rule.map(|(_, rule)| &rule.variables),
            ..Layers::of(&self.request.variables)
        };
        let facts = Facts {
            identity: &instance.identity,
            stage: &job.stage_name,
            when: rule.and_then(|(_, rule)| rule.when).unwrap_or(job.when),
            environment: job.environment(),
        };
        let generated = facts.variables(layers, self.request.budget)?;
        read(&Layers { generated: Some(&generated), ..layers })
    }

    pub fn needs_of(&self, member: &Member) -> Option<&[Needed]> {
        self.needs.get(member.needs?).map(Vec::as_slice)
    }

    /// A member's tags, expanded. GitLab cuts them at commas and drops those that are blank.
    pub fn labels(&self, member: &Member, variables: &Layers) -> Result<Vec<String>> {
        let (tags, budget) = (&member.instance.job.tags, self.request.budget);
        let mut labels = IndexSet::new();
        if let Some(label) = self.request.trigger_label.filter(|_| member.instance.job.is_trigger) {
            budget.build(ENTRY_BYTES + label.len())?;
            labels.insert(label.to_owned());
        }
        for tag in tags {
            let expanded = variables.expand(tag, Expansion::TAG, budget)?;
            for label in expanded.split(',').map(str::trim).filter(|label| !label.is_empty()) {
                budget.build(ENTRY_BYTES)?;
                labels.insert(label.to_owned());
            }
        }
        settings::check_tag_count(labels.len())?;
        Ok(labels.into_iter().collect())
    }

    /// A member's resource group, expanded; one that comes out empty is none.
    pub fn resource_group(&self, member: &Member, variables: &Layers) -> Result<Option<String>> {
        let Some(written) = &member.instance.job.resource_group else { return Ok(None) };
        let (group, limit) =
            (variables.expand(written, Expansion::NAME, self.request.budget)?, limits::NAME_CHARS);
        if group.chars().count() > limit {
            return Err(Error::invalid(format!(
                "the resource_group {} is too long (maximum is {limit} characters)",
                quote(&group)
            )));
        }
        Ok(Some(group).filter(|group| !group.is_empty()))
    }
}

impl Targets {
    fn present(&self, members: &dyn Fn(&Range<usize>) -> Range<usize>) -> Vec<Needed> {
        let all = self
            .targets
            .iter()
            .map(|target| Needed { members: members(&target.jobs), artifacts: target.artifacts });
        all.filter(|needed| !needed.members.is_empty()).collect()
    }
}
