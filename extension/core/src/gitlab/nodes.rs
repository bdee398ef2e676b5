//! A pipeline as a plan: one node with one leg for each job.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::generated::ENVIRONMENT_NAME;
use super::listing::matrix_json;
use super::needs::Needs;
use super::pipeline::{Member, Pipeline};
use super::rules::OVERRIDES;
use super::settings;
use super::value::Value;
use super::variables::Layers;
use super::waits;
use crate::budget;
use crate::error::Result;
use crate::identity::Identity;
use crate::plan::{Leg, Legs, Node, Plan, Scope, Stage};
use crate::stored;
use crate::stored::gitlab::{Definition, LegData, ScopeData, When, Workflow};
use crate::stored::{Allow, Branch, OnNewCommit, Pack, Policy, Rules, Start};

pub fn plan(pipeline: &Pipeline) -> Result<Plan> {
    let names = JobNames::new(pipeline);
    let mut writer =
        Writer { pipeline, names: &names, definitions: Vec::new(), known: HashMap::new() };
    let mut nodes = Vec::with_capacity(pipeline.members.len());
    for jobs in pipeline.members.chunk_by(|one, next| one.instance.first == next.instance.first) {
        for (member, number) in jobs.iter().zip(1..) {
            nodes.push(writer.node(member, number).map_err(|error| member.instance.blame(error))?);
        }
    }
    waits::connect(pipeline, &mut nodes)?;
    let definitions = writer.definitions;
    let data = ScopeData {
        workflow: Workflow { name: pipeline.name.clone() },
        variables: pipeline.variables.clone(),
        dotenv: dotenv_nodes(pipeline),
        job_names: &names.text,
    };
    let mut legs = nodes.iter().flat_map(|node| &node.legs.legs);
    let has_ordered_groups = legs.any(|leg| leg.policy.ordered_group().is_some());
    Ok(Plan {
        name: pipeline.name.clone(),
        identity: identity(pipeline),
        rules: Rules { has_ordered_groups, ..rules(pipeline) },
        concurrency: Vec::new(),
        // The project's lock also covers a run together with its children.
        legs_use_groups: pipeline.members.iter().any(|it| it.instance.job.is_trigger)
            || nodes
                .iter()
                .flat_map(|node| &node.legs.legs)
                .any(|leg| !leg.policy.concurrency.is_empty()),
        is_reordered: true,
        scope: Scope { data: data.write(), definitions, nodes },
    })
}

fn dotenv_nodes(pipeline: &Pipeline) -> Vec<(usize, usize)> {
    let mut ranges: Vec<(usize, usize)> = Vec::new();
    let members = pipeline.members.iter().enumerate();
    for (index, _) in members.filter(|(_, member)| member.instance.job.reports_dotenv()) {
        let adjacent = ranges.pop_if(|(_, end)| *end == index);
        ranges.push((adjacent.map_or(index, |(start, _)| start), index + 1));
    }
    ranges
}

fn identity(Pipeline { name, request, .. }: &Pipeline) -> Identity {
    let keys = ["CI_COMMIT_REF_NAME", "CI_COMMIT_SHA", "CI_PIPELINE_SOURCE", "GITLAB_USER_LOGIN"];
    Identity::new(name.as_deref(), request.context, keys, |key| request.variable(key))
}

fn rules(pipeline: &Pipeline) -> Rules {
    // A run with no jobs is no pipeline, and so supersedes nothing.
    let name = pipeline.request.branch().filter(|_| !pipeline.members.is_empty());
    let branch = name.map(|name| Branch {
        name,
        only_yields: pipeline.request.is_child(),
        commit: pipeline.request.variable("CI_COMMIT_SHA").map(str::to_owned),
        on_new_commit: pipeline.auto_cancel.on_new_commit.unwrap_or(OnNewCommit::CancelRun),
    });
    Rules {
        failure_outranks_cancel: true,
        cancel_ends_wait: true,
        cancel_on_failure: pipeline.auto_cancel.on_job_failure.unwrap_or(false),
        branch,
        ..Rules::default()
    }
}

/// `ScopeData::job_names`, with the offset of each name and of the end.
struct JobNames {
    text: String,
    starts: Vec<usize>,
}

impl JobNames {
    fn new(pipeline: &Pipeline) -> Self {
        let (mut text, mut starts) = (String::new(), vec![0]);
        for member in &pipeline.members {
            text.push_str(&stored::write(&member.instance.identity.name));
            text.push(',');
            starts.push(text.len());
        }
        Self { text, starts }
    }

    /// The bytes that name these members.
    fn span(&self, members: Range<usize>) -> (usize, usize) {
        let start = |member: usize| self.starts.get(member).copied().unwrap_or_default();
        (start(members.start), start(members.end))
    }
}

struct Writer<'a> {
    pipeline: &'a Pipeline<'a>,
    names: &'a JobNames,
    definitions: Vec<String>,
    /// The index of each definition so far, by its job, its matching rule, and its permutation if
    /// the definition depends on that.
    known: HashMap<(usize, Option<usize>, Option<usize>), usize>,
}

impl Writer<'_> {
    fn node(&mut self, member: &Member, number: u32) -> Result<Node> {
        let (pipeline, instance) = (self.pipeline, &member.instance);
        let settings = |variables: &Layers| -> Result<_> {
            let labels = pipeline.labels(member, variables)?;
            let environment = variables.generated.and_then(|all| all.get(ENVIRONMENT_NAME));
            let environment = environment.map(|name| name.value.to_string());
            Ok((labels, self.policy(member, variables, environment.as_ref())?, environment))
        };
        let (labels, policy, environment) =
            pipeline.with_variables(instance, member.rule, settings)?;
        let dependencies = self
            .dependencies(member)?
            .into_iter()
            .map(|members| self.names.span(members))
            .collect();
        let identity = instance.identity.clone();
        let data = stored::write(&LegData { identity, dependencies, ..LegData::default() });
        let matrix = instance.matrix().map(|matrix| stored::write(&matrix_json(matrix)));
        let texts =
            data.len() + matrix.as_ref().map_or(0, String::len) + 3 * instance.identity.name.len();
        pipeline.request.budget.build(size_of::<Node>() + size_of::<Leg>() + texts)?;
        let leg = Leg {
            number,
            name: instance.identity.name.to_string(),
            matrix,
            labels,
            environment,
            stage: Some(stage(pipeline, member)?),
            policy,
            data,
            ..Leg::default()
        };
        Ok(Node {
            key: instance.job.key.to_string(),
            definition: Some(self.definition(member)?),
            legs: Legs { legs: vec![leg], ..Legs::default() },
            ..Node::default()
        })
    }

    fn policy(
        &self,
        member: &Member,
        variables: &Layers,
        environment: Option<&String>,
    ) -> Result<Policy> {
        let (job, rule, request) =
            (member.instance.job, member.rule.map(|(_, rule)| rule), self.pipeline.request);
        let allow = rule
            .and_then(|rule| rule.allow_failure)
            .map_or_else(|| job.allow.clone(), settings::allowed);
        let allowed_codes = if let Allow::ExitCodes(codes) = &allow { codes.len() } else { 0 };
        request.budget.build((allowed_codes + job.retry.exit_codes.len()) * size_of::<i64>())?;
        let reasons = job.retry.reasons.iter().flatten();
        request.budget.build(reasons.map(|reason| size_of::<String>() + reason.len()).sum())?;
        let interruptible = rule.and_then(|rule| rule.interruptible).unwrap_or(job.interruptible);
        let group = self.pipeline.resource_group(member, variables)?;
        let size = request.context.pack.get(&*job.key);
        Ok(Policy {
            start: match when(member) {
                When::Manual if allow == Allow::FailureOrCancel => Start::Optional,
                When::Manual => Start::Played,
                When::Delayed(seconds) => Start::After(seconds),
                _ => Start::AtOnce,
            },
            timeout: Some(job.timeout),
            allow,
            retry: job.retry.clone(),
            concurrency: group
                .into_iter()
                .map(|group| request.resource_groups.concurrency(group))
                .collect(),
            interruptible,
            shields_run: !interruptible && !job.is_trigger,
            pack: size.map(|&size| Pack { size, environment: environment.cloned(), next: None }),
            ..Policy::default()
        })
    }

    /// The members whose artifacts a job takes: of those it waits for, the ones that it lists.
    fn dependencies(&self, member: &Member) -> Result<Vec<Range<usize>>> {
        let earlier = || {
            0..self
                .pipeline
                .members
                .partition_point(|other| other.instance.job.stage < member.instance.job.stage)
        };
        let mut offered: Vec<Range<usize>> = match self.pipeline.needs_of(member) {
            Some(needs) => needs
                .iter()
                .filter(|needed| needed.artifacts)
                .map(|needed| needed.members.clone())
                .collect(),
            None => std::iter::once(earlier()).collect(),
        };
        if let Some(listed) = &member.dependencies {
            self.pipeline.request.budget.step(listed.len() * (1 + offered.len()))?;
            let mut taken = Vec::new();
            for listed in listed.iter() {
                // Remove what is taken from `offered`, so that a job listed twice is taken once.
                let mut left = Vec::new();
                for range in offered {
                    taken.push(range.start.max(listed.start)..range.end.min(listed.end));
                    taken.pop_if(|common| common.start >= common.end);
                    let outside = [
                        range.start..range.end.min(listed.start),
                        range.start.max(listed.end)..range.end,
                    ];
                    left.extend(outside.into_iter().filter(|part| !part.is_empty()));
                }
                self.pipeline.request.budget.step(left.len())?;
                offered = left;
            }
            offered = taken;
        }
        offered.retain(|range| !range.is_empty());
        Ok(offered)
    }

    fn definition(&mut self, member: &Member) -> Result<usize> {
        let (instance, budget) = (&member.instance, self.pipeline.request.budget);
        let (job, rule) = (instance.job, member.rule.map(|(_, rule)| rule));
        let key = (
            instance.first,
            member.rule.map(|(index, _)| index),
            needs_of_permutation(member).map(|_| instance.coordinates().0),
        );
        if let Some(index) = self.known.get(&key) {
            return Ok(*index);
        }
        let body = body(self.pipeline, member)?;
        let definition = Definition {
            when: when(member),
            has_needs: member.needs.is_some(),
            stage: job.stage_name.clone(),
            environment: job.environment().map(|environment| environment.name.into()),
            inherit: job.inherited_variables.clone(),
            variables: job.variables.clone(),
            rule_variables: rule.map(|rule| rule.variables.clone()).unwrap_or_default(),
            body: &body,
        }
        .write();
        budget.build(definition.len() - body.len())?;
        self.definitions.push(definition);
        self.known.insert(key, self.definitions.len() - 1);
        Ok(self.definitions.len() - 1)
    }
}

/// The runner follows needs outside the pipeline itself, so it is given their matrix values.
fn needs_of_permutation<'a>(member: &Member<'a>) -> Option<&'a Needs> {
    let from_rule = member.rule.and_then(|(_, rule)| rule.needs.as_ref());
    let needs = from_rule.or(member.instance.job.needs.as_ref());
    needs.filter(|needs| needs.has_external && needs.uses_matrix)
}

/// The job as its runner gets it, as JSON text.
pub fn body(pipeline: &Pipeline, member: &Member) -> Result<String> {
    let (instance, budget) = (&member.instance, pipeline.request.budget);
    let (job, rule) = (instance.job, member.rule.map(|(_, rule)| rule));
    let mut merged = job.merged.map("a job")?.clone();
    let overrides =
        OVERRIDES.into_iter().filter_map(|key| Some((key.into(), rule?.written.get(key)?.clone())));
    merged.extend(overrides);
    if let Some(needs) = needs_of_permutation(member) {
        merged.insert("needs".into(), needs.for_permutation(instance.matrix(), budget)?.written);
    }
    let merged: Value = job.merged.with_map(merged);
    let body = stored::write(&merged);
    budget.build(body.len()).map(|()| body)
}

pub fn stage(pipeline: &Pipeline, member: &Member) -> Result<Stage> {
    let job = member.instance.job;
    let name = budget::shortened(&*job.stage_name, budget::SHORT_NAME_CHARS);
    let needs = pipeline.needs_of(member);
    pipeline.request.budget.build(name.len() + size_of::<usize>() * needs.map_or(0, <[_]>::len))?;
    let mut keys = HashSet::new();
    let mut is_of_new_key = |index: &usize| {
        pipeline.members.get(*index).is_some_and(|needed| keys.insert(needed.instance.first))
    };
    let needs = needs.map(|needs| {
        let firsts = needs.iter().filter_map(|needed| needed.members.clone().next());
        firsts.filter(&mut is_of_new_key).collect()
    });
    Ok(Stage { name, index: job.stage as i32, needs })
}

pub fn when(member: &Member) -> When {
    member.rule.and_then(|(_, rule)| rule.when).unwrap_or(member.instance.job.when)
}
