//! Answers the engine while a run of steps goes on.

use super::cut::{self, Slice};
use super::reader::{Json, Path};
use super::results;
use super::step::Step;
use crate::budget::Budget;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::front_end::{Ending, FrontEnd, Outcome, Subject, Upstream, Verdict};
use crate::outputs::{Named, as_text};
use crate::payload::Payload;
use crate::plan::{Leg, Legs, Opaque};
use crate::stored::steps::{CapKeys, Definition, LegData, ScopeData};
use crate::stored::{self, Cause, Piece, Policy, Retry, Start, workspace_id};
use crate::submission::{Files, to_json};

const TIMEOUT: u32 = 360 * 60;
/// The id of a workspace, as a number and as stored text.
const ID_BYTES: usize = 32;

pub fn definition(step: &Step, json: &Json, is_guarded: bool) -> Result<Opaque> {
    json.budget.build(json.text.len())?;
    Ok(stored::write(&Definition {
        number: step.number,
        step: stored::read(json.text)?,
        is_guarded,
    }))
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
        let ScopeData { mut settings, context } = ScopeData::read(node.scope)?;
        settings.generated = generated(node.reads, budget)?.unwrap_or(settings.generated);
        let definition: Definition = stored::read(node.definition)?;
        let step = Step::restore(&definition, budget)?;
        let mut pieces = cut::pieces(&step, &settings, budget)?;
        if definition.is_guarded || context.is_some() {
            for (piece, slice) in &mut pieces {
                budget.build(slice.len() * ID_BYTES)?;
                piece.workspace_ids =
                    slice.iter().map(|it| workspace_id(&it.dir, &it.name)).collect();
                piece.has_context = context.is_some();
            }
        }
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

    fn payload(&self, node: Subject, leg: &str, _: Option<&str>) -> Result<String> {
        let with_results = node.results.map(|known| results::add_to(leg, known)).transpose()?;
        let definition = stored::read_object(with_results.as_deref().unwrap_or(leg))?;
        let mut payload = Payload::new(Dialect::Steps, definition);
        if !node.scope.is_empty() {
            payload.context = ScopeData::read(node.scope)?.checked_context()?;
        }
        Ok(to_json(&payload))
    }
}

/// What the latest config builder to report a configuration said.
fn generated(reads: &[Outcome], budget: &Budget) -> Result<Option<CapKeys>> {
    const OUTPUT: &str = "generated_config";
    for read in reads.iter().rev().filter(|read| read.result.is_some()) {
        budget.step(read.outputs.text().len() / 256)?;
        let mut named = Named::new();
        read.outputs.merge_into(&mut named, &mut 0)?;
        let text = named.get(OUTPUT).map(|config| as_text(config)).transpose()?.unwrap_or_default();
        if !text.is_empty() {
            let outputs = format!("{}.outputs.{OUTPUT}", read.key);
            let path = Path::Key(&Path::Spec, &outputs);
            return Json::parse(&text, path, budget)?.optional(CapKeys::generated);
        }
    }
    Ok(None)
}

fn leg(
    step: &Step,
    number: u32,
    total: usize,
    piece: Piece,
    workspaces: Slice,
    budget: &Budget,
) -> Result<Leg> {
    let data = stored::write(&LegData {
        step: step.number,
        kind: step.kind,
        r#ref: (&piece.site.git_ref).into(),
        environment: piece.site.environment.as_deref().map(Into::into),
        runs_on: (&piece.site.runs_on).into(),
        workspaces: cut::names(&workspaces),
    });
    budget.build(size_of::<Leg>() - size_of::<Piece>() + data.len())?;
    let causes = vec![Cause::Reported, Cause::TimedOut, Cause::RunnerLost];
    let retry = if step.retry > 0 {
        Retry { max: step.retry, causes, ..Retry::default() }
    } else {
        Retry::default()
    };
    let start = if step.safeguards.approval { Start::Played } else { Start::AtOnce };
    Ok(Leg {
        number,
        step: Some(step.number),
        name: format!("{} {number}/{total}", step.key()),
        labels: piece.site.runs_on.clone(),
        environment: piece.site.environment.clone(),
        policy: Policy {
            start,
            timeout: Some(TIMEOUT),
            retry,
            piece: Some(piece),
            ..Policy::default()
        },
        data,
        ..Leg::default()
    })
}
