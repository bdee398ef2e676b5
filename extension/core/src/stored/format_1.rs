//! Reads the texts whose parts had no names in format 1. Each function gives `None` for a newer text.
//!
//! A text is known by its own form, since an old run gains new texts when it expands a job late.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{github, gitlab, read, steps};
use crate::error::{Error, Result};

fn lines<const N: usize>(text: &str) -> Result<[&str; N]> {
    let lines = Vec::from_iter(text.splitn(N, '\n'));
    lines.try_into().map_err(|_| Error::damaged("a text is cut short"))
}

pub fn github_definition(text: &str) -> Option<Result<github::Definition<'_>>> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(borrow)]
        strategy: Option<&'a RawValue>,
    }
    text.starts_with('[').then(|| {
        let [facts, condition, positions, strategy, body] = lines(text)?;
        let ((needs, varies_by_attempt), Wrapped { strategy }) = (read(facts)?, read(strategy)?);
        let (condition, positions) = (read(condition)?, read(positions)?);
        Ok(github::Definition { needs, varies_by_attempt, condition, positions, strategy, body })
    })
}

pub fn github_scope(text: &str) -> Option<Result<github::ScopeData<'_>>> {
    text.contains('\n').then(|| {
        let [workflow, inputs, callers, name_prefix_and_files, outputs] = lines(text)?;
        Ok(github::ScopeData {
            workflow: read(workflow)?,
            inputs: read(inputs)?,
            callers: read(callers)?,
            outputs: read(outputs)?,
            ..read(name_prefix_and_files)?
        })
    })
}

pub fn github_leg(text: &str) -> Option<Result<github::LegData>> {
    text.starts_with('[').then(|| {
        let (index, total, (fail_fast, max_parallel)) = read(text)?;
        Ok(github::LegData { index, total, fail_fast, max_parallel })
    })
}

pub fn gitlab_scope(text: &str) -> Option<Result<gitlab::ScopeData<'_>>> {
    text.split_once('\n')?.1.starts_with('{').then(|| {
        let [workflow, variables, job_names] = lines(text)?;
        let (workflow, variables) = (read(workflow)?, read(variables)?);
        Ok(gitlab::ScopeData { workflow, variables, dotenv: Vec::new(), job_names })
    })
}

pub fn forecast(text: &str) -> Option<Result<steps::Forecast>> {
    text.starts_with('[').then(|| Ok(steps::Forecast { followed: read(text)? }))
}
