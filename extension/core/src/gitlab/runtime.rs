//! What a run stores, and the engine's questions answered from it.
//!
//! Stored texts are lines of JSON, so that a claim splices most of them without parsing.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::settings::When;
use super::value::Value;
use super::variables::{Identity, Inherit, Layers, Variable, Variables};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::front_end::{Ending, FrontEnd, Outcome, Subject, Upstream, Verdict};
use crate::stored;
use crate::submission::to_json;

/// A scope's data has three lines: the workflow, its variables, and `"name",` for every job.
pub struct ScopeText {
    pub data: String,
    /// Where each job's name starts in the last line, and where the line ends.
    starts: Vec<usize>,
}

impl ScopeText {
    pub fn new<'a>(
        name: Option<&str>,
        variables: &Variables,
        jobs: impl Iterator<Item = &'a str>,
    ) -> Self {
        let (mut names, mut starts) = (String::new(), vec![0]);
        for job in jobs {
            names.push_str(&to_json(&job));
            names.push(',');
            starts.push(names.len());
        }
        let workflow: IndexMap<&str, &str> = name.map(|name| ("name", name)).into_iter().collect();
        Self { data: format!("{}\n{}\n{names}", to_json(&workflow), to_json(variables)), starts }
    }

    /// The bytes of the last line that name these jobs.
    pub fn span(&self, jobs: Range<usize>) -> (usize, usize) {
        let start = |job: usize| self.starts.get(job).copied().unwrap_or_default();
        (start(jobs.start), start(jobs.end))
    }
}

/// The first line of a definition. The second is the job as its runner gets it.
#[derive(Serialize, Deserialize)]
pub struct Head {
    pub when: When,
    pub has_needs: bool,
    pub stage: Rc<str>,
    pub environment: Option<Rc<str>>,
    pub inherit: Inherit,
    pub variables: Variables,
    pub rule_variables: Variables,
}

impl Head {
    pub fn before(&self, job: &Value) -> String {
        format!("{}\n{}", to_json(self), to_json(job))
    }
}

#[derive(Serialize, Deserialize)]
pub struct LegData {
    pub identity: Identity,
    /// Spans of the scope's line of names.
    pub dependencies: Vec<(usize, usize)>,
}

pub struct Runtime {
    context: String,
    variables: OnceCell<Result<Variables>>,
}

impl Runtime {
    pub fn new(context: String) -> Self {
        Self { context, variables: OnceCell::new() }
    }

    fn caller_variables(&self) -> Result<&Variables> {
        #[derive(Deserialize)]
        struct Context {
            #[serde(default)]
            variables: Texts,
        }
        let parse =
            || stored::read(&self.context).map(|context: Context| from_texts(context.variables));
        self.variables.get_or_init(parse).as_ref().map_err(Error::clone)
    }
}

impl FrontEnd for Runtime {
    fn admit(
        &self,
        node: Subject,
        upstream: Upstream,
        _cancelled: bool,
        _budget: &Budget,
    ) -> Result<Verdict> {
        #[derive(Deserialize)]
        struct Gate {
            when: When,
            has_needs: bool,
        }
        let Gate { when, has_needs } = stored::read(first_line(node.definition)?.0)?;
        let subject = if has_needs { "a job that it needs" } else { "a job of an earlier stage" };
        Ok(match (when, upstream.combined.unwrap_or(Ending::Success)) {
            (_, Ending::Cancelled) => Verdict::Skip(format!("{subject} was cancelled")),
            (When::Always, _) | (When::OnFailure, Ending::Failure) => Verdict::Run,
            (_, Ending::Skipped) if has_needs => {
                Verdict::Skip(format!("{subject} was skipped, or is manual and was not played"))
            }
            (When::OnFailure, _) => {
                Verdict::Skip("it has \"when: on_failure\" and nothing before it failed".to_owned())
            }
            (_, Ending::Failure) => Verdict::Skip(format!("{subject} failed")),
            (_, Ending::Success | Ending::Skipped) => Verdict::Run,
        })
    }

    fn payload(&self, node: Subject, leg: &str, matrix: Option<&str>) -> Result<String> {
        let (head, definition) = first_line(node.definition)?;
        let (workflow, rest) = first_line(node.scope)?;
        let (global, names) = first_line(rest)?;
        let (head, leg, global): (Head, LegData, Variables) =
            (stored::read(head)?, stored::read(leg)?, stored::read(global)?);
        let generated = leg.identity.variables(node.key, &head.stage, head.environment.as_ref());
        let permutation = matrix.map(stored::read).transpose()?.map(from_texts);
        let layers = Layers {
            generated: Some(&generated),
            global: Some(&global),
            inherit: Some(&head.inherit),
            job: Some(&head.variables),
            matrix: permutation.as_ref(),
            rule: Some(&head.rule_variables),
            caller: Some(self.caller_variables()?),
        };
        let all = layers.flatten();
        let variables: IndexMap<&str, &str> =
            all.iter().map(|(name, variable)| (*name, &*variable.value)).collect();
        let raw: Vec<&str> =
            all.iter().filter(|(_, variable)| variable.raw).map(|(name, _)| *name).collect();
        let dependencies: Option<String> =
            leg.dependencies.iter().map(|(start, end)| names.get(*start..*end)).collect();
        let (index, total) = leg.identity.node.unwrap_or((1, 1));
        Ok(format!(
            concat!(
                r#"{{"dialect":"gitlab","definition":{},"workflow":{},"matrix":{},"#,
                r#""strategy":{{"fail-fast":false,"job-index":{},"job-total":{},"max-parallel":{}}},"#,
                r#""needs":{},"variables":{},"raw_variables":{},"dependencies":[{}],"context":{}}}"#,
            ),
            definition,
            workflow,
            matrix.unwrap_or("null"),
            index.saturating_sub(1),
            total,
            total,
            to_json(&needs(node.reads)),
            to_json(&variables),
            to_json(&raw),
            dependencies.ok_or_else(damaged)?.trim_end_matches(','),
            self.context,
        ))
    }
}

type Texts = IndexMap<Rc<str>, Rc<str>>;

fn from_texts(texts: Texts) -> Variables {
    texts.into_iter().map(|(name, value)| (name, Variable::new(value))).collect()
}

fn damaged() -> Error {
    Error::invalid("stored state is damaged: a text of this run is cut short")
}

fn first_line(text: &str) -> Result<(&str, &str)> {
    text.split_once('\n').ok_or_else(damaged)
}

#[derive(Serialize)]
struct Need<'a> {
    /// `None` until every needed job of the key has ended.
    result: Option<Ending>,
    outputs: IndexMap<&'a str, &'a serde_json::Value>,
}

/// The needed jobs by key. For each output, the last value that is not empty wins.
fn needs(reads: &[Outcome]) -> IndexMap<&str, Need<'_>> {
    let mut needs = IndexMap::new();
    for read in reads {
        let need = needs
            .entry(read.key.as_str())
            .or_insert(Need { result: read.result, outputs: IndexMap::new() });
        need.result = need.result.zip(read.result).map(|(one, other)| one.max(other));
        for (name, value) in read.outputs.iter() {
            if !(value.is_null() || value == "") || !need.outputs.contains_key(name.as_str()) {
                need.outputs.insert(name, value);
            }
        }
    }
    needs
}
