//! One step of a spec: read and checked at submission, and restored unchecked when it is cut.

use std::hash::Hash;

use indexmap::IndexSet;

use super::reader::{Json, Path};
use crate::budget::Budget;
use crate::error::{Error, Result, quote};
use crate::stored::steps::{self, Kind, read_written};
use crate::stored::{Phase, Safeguards, Site};

impl Kind {
    const ALL: [Self; 5] =
        [Self::TreeBuilder, Self::ConfigBuilder, Self::Indexer, Self::Plan, Self::Apply];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::TreeBuilder => "tree_builder",
            Self::ConfigBuilder => "config_builder",
            Self::Indexer => "indexer",
            Self::Plan => "plan",
            Self::Apply => "apply",
        }
    }

    pub(super) fn phase(self) -> Phase {
        match self {
            Self::TreeBuilder | Self::ConfigBuilder | Self::Indexer => Phase::Setup,
            Self::Plan | Self::Apply => Phase::Layer,
        }
    }
}

/// An environment and a set of labels, as indexes into those of a step. The default is the step's own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Target {
    environment: usize,
    runs_on: usize,
}

pub struct Workspace {
    pub dir: String,
    pub name: String,
    pub target: Target,
    pub cost: Option<f64>,
    /// Its position in the spec, from 1.
    number: usize,
}

pub struct Step {
    /// From 1.
    pub number: u32,
    pub kind: Kind,
    pub retry: u32,
    pub safeguards: Safeguards,
    /// Sorted by `dir` and `name`. `None` makes one piece that has no workspaces.
    pub workspaces: Option<Vec<Workspace>>,
    git_ref: String,
    environments: IndexSet<Option<String>>,
    label_sets: IndexSet<Vec<String>>,
}

impl Step {
    pub fn read(number: u32, json: &Json) -> Result<Self> {
        let [kind, git_ref, environment, runs_on, retry, workspaces, approval, lock, results] =
            json.only([
                "kind",
                "ref",
                "environment",
                "runs_on",
                "retry",
                "workspaces",
                "approval",
                "lock",
                "results",
            ])?;
        let is_set = |key: Json| key.optional(Json::boolean).map(Option::unwrap_or_default);
        let mut step = Self {
            number,
            kind: kind.word(&Kind::ALL.map(|kind| (kind.name(), kind)))?,
            retry: retry
                .optional(|retry| retry.integer("0, 1 or 2", |times| (0.0..=2.0).contains(&times)))?
                .unwrap_or(0),
            safeguards: Safeguards {
                approval: is_set(approval)?,
                lock: is_set(lock)?,
                results: is_set(results)?,
            },
            workspaces: None,
            git_ref: git_ref.string()?,
            environments: IndexSet::from([environment.optional(Json::string)?]),
            label_sets: IndexSet::from([runs_on.optional(labels)?.unwrap_or_default()]),
        };
        if step.kind == Kind::Apply && step.retry > 0 {
            return Err(retry.expected("0, since an apply is never retried automatically"));
        }
        let listed = workspaces.optional(|list| step.read_workspaces(list))?;
        match step.kind.phase() {
            Phase::Layer => step.workspaces = listed,
            Phase::Setup if listed.is_none_or(|listed| listed.is_empty()) => {}
            Phase::Setup => {
                let kind = step.kind.name();
                return Err(workspaces.error(format!(
                    "a step of kind {kind} takes no workspaces; only plan and apply do"
                )));
            }
        }
        Ok(step)
    }

    /// A step that was accepted, perhaps by a release with other rules. It is not judged again.
    pub fn restore(definition: &steps::Definition, budget: &Budget) -> Result<Self> {
        budget.build(definition.step.get().len())?;
        let written: steps::Step = read_written(definition.step)?;
        let mut step = Self {
            number: definition.number,
            kind: written.kind,
            retry: written.retry.map_or(0, |times| times.0 as u32),
            safeguards: Safeguards {
                approval: written.approval.unwrap_or_default(),
                lock: written.lock.unwrap_or_default(),
                results: written.results.unwrap_or_default(),
            },
            workspaces: None,
            git_ref: written.r#ref,
            environments: IndexSet::from([written.environment]),
            label_sets: IndexSet::from([sorted(written.runs_on.unwrap_or_default())]),
        };
        let Some(listed) = written.workspaces.filter(|_| step.kind.phase() == Phase::Layer) else {
            return Ok(step);
        };
        let mut workspaces = Vec::new();
        for (number, workspace) in (1..).zip(listed) {
            budget.build(size_of::<Workspace>())?;
            let steps::Workspace { dir, name, environment, runs_on, cost } =
                read_written(workspace)?;
            let target = step.target(environment, runs_on.map(sorted));
            workspaces.push(Workspace { dir, name, target, cost: cost.map(|cost| cost.0), number });
        }
        sort_by_name(&mut workspaces);
        Ok(Self { workspaces: Some(workspaces), ..step })
    }

    fn target(&mut self, environment: Option<String>, runs_on: Option<Vec<String>>) -> Target {
        Target {
            environment: intern(&mut self.environments, environment.map(Some)),
            runs_on: intern(&mut self.label_sets, runs_on),
        }
    }

    fn read_workspaces(&mut self, list: &Json) -> Result<Vec<Workspace>> {
        let mut number = 0;
        let mut workspaces = list.items("an array of workspaces", |workspace| {
            let [dir, name, environment, runs_on, cost] =
                workspace.only(["dir", "name", "environment", "runs_on", "cost"])?;
            let target =
                self.target(environment.optional(Json::string)?, runs_on.optional(labels)?);
            let cost = cost.optional(|cost| cost.number("a number above 0", |cost| cost > 0.0))?;
            number += 1;
            Ok(Workspace { dir: dir.string()?, name: name.string()?, target, cost, number })
        })?;
        sort_by_name(&mut workspaces);
        let mut neighbours = workspaces.iter().zip(workspaces.iter().skip(1));
        if let Some((first, again)) = neighbours.find(|(a, b)| a.dir == b.dir && a.name == b.name) {
            return Err(Error::invalid(format!(
                "{}: duplicate of {}, with dir {} and name {}",
                Path::Item(&list.path, again.number),
                Path::Item(&list.path, first.number),
                quote(&again.dir),
                quote(&again.name),
            )));
        }
        Ok(workspaces)
    }

    /// Like `4-plan`.
    pub fn key(&self) -> String {
        format!("{}-{}", self.number, self.kind.name())
    }

    pub fn has_pieces(&self) -> bool {
        self.workspaces.as_ref().is_none_or(|workspaces| !workspaces.is_empty())
    }

    pub fn site(&self, target: Target) -> Site {
        Site {
            git_ref: self.git_ref.clone(),
            environment: self.environments[target.environment].clone(),
            runs_on: self.label_sets[target.runs_on].clone(),
        }
    }
}

fn sort_by_name(workspaces: &mut [Workspace]) {
    workspaces.sort_by(|a, b| (&a.dir, &a.name).cmp(&(&b.dir, &b.name)));
}

fn labels(list: &Json) -> Result<Vec<String>> {
    list.items("an array of strings", |label| label.string()).map(sorted)
}

fn sorted(mut labels: Vec<String>) -> Vec<String> {
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// An absent value is the step's own, which comes first.
fn intern<T: Hash + Eq>(known: &mut IndexSet<T>, value: Option<T>) -> usize {
    value.map_or(0, |value| known.insert_full(value).0)
}
