//! Answers the engine from what a run stored. Nothing here judges the file again.

use std::cell::OnceCell;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

use super::downstream::downstream;
use super::late_variables;
use super::stored_job::StoredJob;
use super::variables::{Submitted, from_texts};
use crate::budget::Budget;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::front_end::{
    ChildRequest, Dependency, Downstream, Ending, FrontEnd, Outcome, Subject, Upstream, Verdict,
};
use crate::outputs::Named;
use crate::payload::{Payload, Strategy, raw};
use crate::stored;
use crate::stored::gitlab::{self, Admission, LegData, ScopeData, When};
use crate::submission::to_json;

pub struct Runtime {
    context: String,
    variables: OnceCell<Result<Submitted>>,
}

impl Runtime {
    pub fn new(context: String) -> Self {
        Self { context, variables: OnceCell::new() }
    }

    fn job<'a>(
        &'a self,
        node: Subject<'a>,
        leg: &str,
        matrix: Option<&str>,
    ) -> Result<StoredJob<'a>> {
        let parse = || {
            let gitlab::Context { predefined, forwarded, variables } = stored::read(&self.context)?;
            Ok(Submitted {
                predefined: from_texts(predefined),
                forwarded: forwarded.into_iter().map(|(name, it)| (name, it.into())).collect(),
                variables: from_texts(variables),
            })
        };
        let submitted = self.variables.get_or_init(parse).as_ref().map_err(Error::clone)?;
        StoredJob::read(submitted, node, leg, matrix)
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
        let Admission { when, has_needs } = Admission::read(node.definition)?;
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
        let job = self.job(node, leg, matrix)?;
        let (StoredJob { definition, scope, leg, .. }, all) = (&job, job.layers().flatten());
        let (index, total) = leg.identity.node.unwrap_or((1, 1));
        let (workflow, needs) = (raw(&scope.workflow), raw(&needs(node.reads)?));
        let dependencies = name_list(&leg.dependencies, scope.job_names)?;

        let mut payload = Payload::new(Dialect::Gitlab, stored::read_object(definition.body)?);
        payload.workflow = Some(&workflow);
        payload.matrix = matrix.map(stored::read).transpose()?;
        payload.strategy = Some(Strategy {
            fail_fast: false,
            job_index: index.saturating_sub(1) as u32,
            job_total: total as u32,
            max_parallel: total as u32,
        });
        payload.needs = Some(&needs);
        payload.variables = all.iter().map(|(name, variable)| (*name, &*variable.value)).collect();
        payload.raw_variables =
            all.iter().filter(|(_, variable)| variable.raw).map(|(name, _)| *name).collect();
        payload.dependencies = Some(&dependencies);
        payload.context = Some(stored::read_object(&self.context)?);
        Ok(to_json(&payload))
    }

    fn dependencies(&self, node: Subject, leg: &str) -> Result<Vec<Dependency>> {
        let LegData { dependencies: spans, .. } = stored::read(leg)?;
        let Some(end) = spans.iter().map(|&(_, end)| end).max() else { return Ok(Vec::new()) };
        let ScopeData { dotenv, job_names, .. } = ScopeData::read(node.scope)?;
        // The names stand in the order of the nodes, so a span's place among them gives its nodes.
        let names = name_list(&[(0, end)], job_names)?;
        let names: Vec<&RawValue> = stored::read(names.get())?;
        let ends = names.iter().scan(0, |end, name| {
            *end += name.get().len() + ",".len();
            Some(*end)
        });
        let ends = Vec::from_iter(ends);
        let index = |offset| ends.partition_point(|&end| end <= offset);
        let dependency = |node| {
            let range = dotenv.get(dotenv.partition_point(|&(_, end)| end <= node));
            Dependency { node, gives_variables: range.is_some_and(|&(start, _)| start <= node) }
        };
        let nodes = spans.into_iter().flat_map(|(start, end)| index(start)..index(end));
        Ok(nodes.map(dependency).collect())
    }

    fn downstream(
        &self,
        node: Subject,
        leg: &str,
        matrix: Option<&str>,
        request: ChildRequest,
        budget: &Budget,
    ) -> Result<Downstream> {
        downstream(&self.job(node, leg, matrix)?, &self.context, request, budget)
    }

    fn played(&self, node: Subject, leg: &str, variables: Option<&str>) -> Result<Option<String>> {
        // After a re-run, a delayed job would start by itself with the variables of the last play.
        if variables.is_some() && Admission::read(node.definition)?.when != When::Manual {
            return Err(Error::invalid(
                "only a manual job takes variables, and this one is delayed",
            ));
        }
        let played = variables.map(late_variables::played).transpose()?.unwrap_or_default();
        let leg: LegData = stored::read(leg)?;
        let differs = !played.is_empty() || !leg.played.is_empty();
        Ok(differs.then(|| stored::write(&LegData { played, ..leg })))
    }
}

/// The names in these spans of `ScopeData::job_names`, as a JSON list.
fn name_list(spans: &[(usize, usize)], job_names: &str) -> Result<Box<RawValue>> {
    let names: Option<String> =
        spans.iter().map(|&(start, end)| job_names.get(start..end)).collect();
    let names = names.ok_or_else(|| Error::damaged("the run's list of job names is cut short"))?;
    RawValue::from_string(["[", names.trim_end_matches(','), "]"].concat()).map_err(Error::damaged)
}

#[derive(Serialize)]
struct Need<'a> {
    /// `None` until every needed job of the key has ended.
    result: Option<Ending>,
    outputs: Named<'a>,
}

/// The needed jobs by key. For each output, the last value that is not empty wins.
fn needs(reads: &[Outcome]) -> Result<IndexMap<&str, Need<'_>>> {
    let (mut needs, mut names) = (IndexMap::new(), 0);
    for read in reads {
        let need = needs
            .entry(read.key.as_str())
            .or_insert(Need { result: read.result, outputs: IndexMap::new() });
        need.result = need.result.zip(read.result).map(|(one, other)| one.max(other));
        read.outputs.merge_into(&mut need.outputs, &mut names)?;
    }
    Ok(needs)
}
