//! Answers the engine while a run of steps goes on.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::cut::{self, Slice};
use super::reader::{Json, Path};
use super::settings::{CapKeys, Settings};
use super::step::Step;
use crate::budget::Budget;
use crate::error::Result;
use crate::front_end::{Ending, FrontEnd, Outcome, Subject, Upstream, Verdict};
use crate::plan::{Leg, Legs, Opaque};
use crate::stored::{self, Cause, Piece, Policy, Retry};
use crate::submission::{Files, to_json};

const TIMEOUT: u32 = 360 * 60;

/// A node's definition: its step as written, to be cut once the cap is known.
#[derive(Deserialize)]
struct Definition<'a> {
    number: u32,
    #[serde(borrow)]
    step: &'a RawValue,
}

pub fn definition(step: &Step, json: &Json) -> Result<Opaque> {
    json.budget.build(json.text.len())?;
    Ok(format!(r#"{{"number":{},"step":{}}}"#, step.number, json.text))
}

/// The `definition` of a payload.
#[derive(Serialize)]
struct Work<'a> {
    step: u32,
    kind: &'static str,
    r#ref: &'a str,
    environment: Option<&'a str>,
    runs_on: &'a [String],
    workspaces: Slice<'a>,
}

pub struct Steps;

impl FrontEnd for Steps {
    fn admit(
        &self,
        _: Subject,
        upstream: Upstream,
        cancelled: bool,
        _: &Budget,
    ) -> Result<Verdict> {
        let reason = match upstream.combined {
            _ if cancelled => "its run was cancelled",
            combined if upstream.any_failed || combined == Some(Ending::Failure) => {
                "an earlier step failed"
            }
            None | Some(Ending::Success) => return Ok(Verdict::Run),
            Some(_) => "an earlier step was cancelled",
        };
        Ok(Verdict::Skip(reason.to_owned()))
    }

    fn expand(
        &self,
        node: Subject,
        _: &dyn Fn() -> Result<Files>,
        budget: &Budget,
    ) -> Result<Legs> {
        let mut settings: Settings = stored::read(node.scope)?;
        settings.generated = generated(node.reads, budget)?.unwrap_or(settings.generated);
        let Definition { number, step } = stored::read(node.definition)?;
        let step =
            Step::read(number, &Json { text: step.get(), path: super::step_path(number), budget })?;
        let pieces = cut::pieces(&step, &settings, budget)?;
        let total = pieces.len();
        let legs = (1..)
            .zip(pieces)
            .map(|(number, (piece, slice))| leg(&step, number, total, piece, slice, budget));
        Ok(Legs {
            max_parallel: settings.max_concurrent_batches,
            fail_fast: false,
            legs: legs.collect::<Result<_>>()?,
        })
    }

    fn payload(&self, _: Subject, leg: &str, _: Option<&str>) -> Result<String> {
        const UNUSED: &str = r#""workflow":{},"matrix":null,"strategy":{},"needs":{},"variables":{},"raw_variables":[],"dependencies":[],"context":{}"#;
        Ok(format!(r#"{{"dialect":"steps","definition":{leg},{UNUSED}}}"#))
    }
}

/// What the latest config builder to report a configuration said.
fn generated(reads: &[Outcome], budget: &Budget) -> Result<Option<CapKeys>> {
    const OUTPUT: &str = "generated_config";
    let mut ended = reads.iter().rev().filter(|read| read.result.is_some());
    let reported = ended.find_map(|read| match read.outputs.get(OUTPUT)? {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| (read, text.clone())),
        config => Some((read, to_json(config))),
    });
    let Some((read, text)) = reported else {
        return Ok(None);
    };
    let outputs = format!("{}.outputs.{OUTPUT}", read.key);
    Json::parse(&text, Path::Key(&Path::Spec, &outputs), budget)?.optional(CapKeys::generated)
}

fn leg(
    step: &Step,
    number: u32,
    total: usize,
    piece: Piece,
    workspaces: Slice,
    budget: &Budget,
) -> Result<Leg> {
    let data = to_json(&Work {
        step: step.number,
        kind: step.kind.name(),
        r#ref: &piece.site.git_ref,
        environment: piece.site.environment.as_deref(),
        runs_on: &piece.site.runs_on,
        workspaces,
    });
    budget.build(size_of::<Leg>() - size_of::<Piece>() + data.len())?;
    let causes = vec![Cause::Reported, Cause::TimedOut, Cause::RunnerLost];
    let retry = if step.retry > 0 {
        Retry { max: step.retry, causes, exit_codes: Vec::new() }
    } else {
        Retry::default()
    };
    Ok(Leg {
        number,
        name: format!("{} {number}/{total}", step.key()),
        labels: piece.site.runs_on.clone(),
        policy: Policy { timeout: Some(TIMEOUT), retry, piece: Some(piece), ..Policy::default() },
        data,
        ..Leg::default()
    })
}
