//! A pipeline as the rows of `legwork.plan`.

use std::ops::Range;

use super::generated;
use super::nodes;
use super::pipeline::{Member, Pipeline};
use super::variables::Layers;
use crate::error::Result;
use crate::plan::{Definitions, Details, Listed};
use crate::stored::gitlab::{Variables, When};

pub fn list(pipeline: &Pipeline, definitions: Definitions) -> Result<Vec<Listed>> {
    let rows = pipeline.members.iter().map(|member| {
        let row = pipeline.with_variables(&member.instance, member.rule, |variables| {
            row(pipeline, member, variables, definitions)
        });
        row.map_err(|error| member.instance.blame(error))
    });
    rows.collect()
}

pub fn matrix_json(matrix: &Variables) -> serde_json::Value {
    matrix.iter().map(|(name, variable)| (&**name, &*variable.value)).collect()
}

fn row(
    pipeline: &Pipeline,
    member: &Member,
    variables: &Layers,
    definitions: Definitions,
) -> Result<Listed> {
    // The result is not listed. It is worked out so that `plan` refuses what `submit` would.
    pipeline.resource_group(member, variables)?;
    let labels = pipeline.labels(member, variables)?;
    let mut generated = variables.generated.cloned().unwrap_or_default();
    generated::add_for_runner(&mut generated, &labels);
    let variables = Layers { generated: Some(&generated), ..*variables };
    pipeline.request.budget.build(size_of::<Listed>() + variables.bytes())?;
    let needs = pipeline.needs_of(member).unwrap_or_default().iter().map(|needed| &needed.members);
    Ok(Listed {
        key: member.instance.job.key.to_string(),
        name: member.instance.identity.name.to_string(),
        matrix: member.instance.matrix().map(matrix_json),
        variables: variables
            .flatten()
            .into_iter()
            .map(|(name, variable)| (name.to_owned(), variable.value.to_string()))
            .collect(),
        labels,
        needs: names(pipeline, needs)?,
        dependencies: names(pipeline, member.dependencies.as_deref().unwrap_or_default().iter())?,
        details: details(pipeline, member, definitions)?,
        ..Listed::default()
    })
}

fn details(pipeline: &Pipeline, member: &Member, definitions: Definitions) -> Result<Details> {
    let stage = nodes::stage(pipeline, member)?;
    let when = match nodes::when(member) {
        When::OnSuccess => "on_success",
        When::OnFailure => "on_failure",
        When::Always => "always",
        When::Manual => "manual",
        When::Delayed(_) => "delayed",
        When::Never => "never",
    };
    let definition = (definitions == Definitions::Include).then(|| nodes::body(pipeline, member));
    Ok(Details {
        stage: Some(stage.name),
        stage_index: Some(stage.index),
        waits_for_stages: stage.needs.is_none(),
        condition: Some(when.to_owned()),
        max_parallel: None,
        definition: definition.transpose()?,
    })
}

fn names<'a>(
    pipeline: &Pipeline,
    ranges: impl Iterator<Item = &'a Range<usize>>,
) -> Result<Vec<String>> {
    let (budget, mut names) = (pipeline.request.budget, Vec::new());
    for range in ranges {
        budget.step(1)?;
        for member in pipeline.members.get(range.clone()).unwrap_or_default() {
            let name = &member.instance.identity.name;
            budget.build(2 * size_of::<String>() + name.len())?;
            names.push(name.to_string());
        }
    }
    Ok(names)
}
