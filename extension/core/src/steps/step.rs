//! One step of a spec, read and checked.

use std::hash::Hash;

use indexmap::IndexSet;
use serde::Serialize;

use super::reader::{Json, Path};
use crate::error::{Error, Result, quote};
use crate::stored::{Phase, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    TreeBuilder,
    ConfigBuilder,
    Indexer,
    Plan,
    Apply,
}

impl Kind {
    const ALL: [Self; 5] =
        [Self::TreeBuilder, Self::ConfigBuilder, Self::Indexer, Self::Plan, Self::Apply];

    pub fn name(self) -> &'static str {
        match self {
            Self::TreeBuilder => "tree_builder",
            Self::ConfigBuilder => "config_builder",
            Self::Indexer => "indexer",
            Self::Plan => "plan",
            Self::Apply => "apply",
        }
    }

    pub fn phase(self) -> Phase {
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

#[derive(Serialize)]
pub struct Workspace {
    pub dir: String,
    pub name: String,
    #[serde(skip)]
    pub target: Target,
    #[serde(skip)]
    pub cost: Option<f64>,
    /// Its place in the spec, from 1.
    #[serde(skip)]
    number: usize,
}

pub struct Step {
    /// From 1.
    pub number: u32,
    pub kind: Kind,
    pub retry: u32,
    /// Sorted by `dir` and `name`. `None` makes one piece that has no workspaces.
    pub workspaces: Option<Vec<Workspace>>,
    git_ref: String,
    environments: IndexSet<Option<String>>,
    label_sets: IndexSet<Vec<String>>,
}

impl Step {
    pub fn read(number: u32, json: &Json) -> Result<Self> {
        let [kind, git_ref, environment, runs_on, retry, workspaces] =
            json.only(["kind", "ref", "environment", "runs_on", "retry", "workspaces"])?;
        let mut step = Self {
            number,
            kind: kind.word(&Kind::ALL.map(|kind| (kind.name(), kind)))?,
            retry: retry
                .optional(|retry| retry.integer("0, 1 or 2", |times| (0.0..=2.0).contains(&times)))?
                .unwrap_or(0),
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

    fn read_workspaces(&mut self, list: &Json) -> Result<Vec<Workspace>> {
        let mut number = 0;
        let mut workspaces = list.items("an array of workspaces", |workspace| {
            let [dir, name, environment, runs_on, cost] =
                workspace.only(["dir", "name", "environment", "runs_on", "cost"])?;
            let target = Target {
                environment: intern(
                    &mut self.environments,
                    environment.optional(Json::string)?.map(Some),
                ),
                runs_on: intern(&mut self.label_sets, runs_on.optional(labels)?),
            };
            let cost = cost.optional(|cost| cost.number("a number above 0", |cost| cost > 0.0))?;
            number += 1;
            Ok(Workspace { dir: dir.string()?, name: name.string()?, target, cost, number })
        })?;
        workspaces.sort_by(|a, b| (&a.dir, &a.name).cmp(&(&b.dir, &b.name)));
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

fn labels(list: &Json) -> Result<Vec<String>> {
    let mut labels = list.items("an array of strings", |label| label.string())?;
    labels.sort_unstable();
    labels.dedup();
    Ok(labels)
}

/// An absent value is the step's own, which comes first.
fn intern<T: Hash + Eq>(known: &mut IndexSet<T>, value: Option<T>) -> usize {
    value.map_or(0, |value| known.insert_full(value).0)
}
