//! The `steps` dialect: steps that happen one after another, each cut into pieces that batches carry.

mod cut;
mod file;
mod live;
mod reader;
pub mod results;
mod settings;
mod step;

use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::value::RawValue;

pub use file::spec_from_yaml;
use reader::{Json, Path};
use step::Step;

use crate::batching;
use crate::budget::{self, Budget};
use crate::error::{Error, Result};
use crate::front_end::FrontEnd;
use crate::plan::{LastDefined, Leg, Legs, Node, Opaque, Plan, Scope, Tail};
use crate::stored::steps::{CapKeys, Definition, Kind, ScopeData, Settings};
use crate::stored::{self, Rules, Safeguards};
use crate::submission::{self, to_json};

/// One row of `legwork.plan_batches`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PlannedPiece {
    pub batch: u32,
    pub step: u32,
    pub kind: &'static str,
    /// JSON text.
    #[serde(serialize_with = "as_json")]
    pub workspaces: String,
    pub reason: String,
}

fn as_json<S: Serializer>(text: &str, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(serializer)
}

/// Where each piece goes if every batch stays open.
pub fn plan_batches(spec: &str, budget: &Budget) -> Result<Vec<PlannedPiece>> {
    let (mut pieces, mut rows) = (Vec::new(), Vec::new());
    read(spec, budget, |settings, step, _| {
        for (piece, slice) in cut::pieces(step, settings, budget)? {
            let workspaces = to_json(&cut::names(&slice));
            budget.build(
                size_of::<(PlannedPiece, batching::Placement, crate::stored::Load)>()
                    + workspaces.len(),
            )?;
            pieces.push(piece);
            rows.push((step.number, step.kind.name(), workspaces));
        }
        cut::within_job_limit(pieces.len())
    })
    .map_err(Error::of_file)?;
    let placed = batching::place(&mut Vec::new(), &pieces).into_iter().zip(rows);
    let row = |(placed, (step, kind, workspaces)): (batching::Placement, _)| PlannedPiece {
        batch: placed.batch as u32 + 1,
        step,
        kind,
        workspaces,
        reason: placed.reason,
    };
    Ok(placed.map(row).collect())
}

/// One node for each step, in order.
pub fn plan(spec: &str, budget: &Budget) -> Result<Plan> {
    let (mut scope, mut earlier, mut pieces) = (Scope::default(), Earlier::default(), 0);
    let mut legs_use_groups = false;
    let (settings, context) = read(spec, budget, |settings, step, json| {
        legs_use_groups |= step.safeguards.lock;
        pieces += cut::slices(step, settings.cap()).len();
        cut::within_job_limit(pieces)?;
        let (node, definition) = earlier.next(step, json, scope.definitions.len())?;
        if step.has_pieces() {
            earlier.note(scope.nodes.len(), step.kind);
            earlier.is_guarded = earlier.is_guarded_with(step);
        }
        scope.nodes.push(node);
        scope.definitions.extend(definition);
        Ok(())
    })
    .map_err(Error::of_file)?;
    scope.data = ScopeData { settings, context: context.as_deref() }.write();
    let rules = Rules {
        linger: settings.linger(),
        rerun_repeats_dependents: true,
        with_no_work: crate::front_end::Ending::Success,
        ..Rules::default()
    };
    Ok(Plan { rules, legs_use_groups, scope, ..Plan::default() })
}

/// The node that follows those of a run's `tail`, and the definition that it refers to as 0.
pub fn append(step: &str, tail: Tail, budget: &Budget) -> Result<(Node, Option<Opaque>)> {
    next_node(step, tail, budget).map_err(Error::of_file)
}

fn next_node(step: &str, tail: Tail, budget: &Budget) -> Result<(Node, Option<Opaque>)> {
    let number = step_number(tail.nodes)?;
    let json = Json::parse(step, step_path(number), budget)?;
    let mut earlier = Earlier::default();
    if let Some(LastDefined { index, definition, reads }) = tail.last_defined {
        let Definition { step: last, is_guarded, .. } = stored::read(&definition)?;
        (earlier.config_builders, earlier.is_guarded) = (reads, is_guarded);
        earlier.note(index, stored::steps::read_written::<stored::steps::Step>(last)?.kind);
    }
    earlier.next(&Step::read(number, &json)?, &json, 0)
}

pub fn open() -> Box<dyn FrontEnd> {
    Box::new(live::Steps)
}

/// Checks a spec, and shows `visit` one step at a time. Gives its settings and its context.
fn read(
    spec: &str,
    budget: &Budget,
    mut visit: impl FnMut(&Settings, &Step, &Json) -> Result<()>,
) -> Result<(Settings, Option<String>)> {
    let spec = Json::parse(spec, Path::Spec, budget)?;
    let [batch_runs, generated, steps, context] =
        spec.only(["batch_runs", "generated_config", "steps", "context"])?;
    let context = context.optional(|context| {
        submission::json("context", context.object()?, budget).map(|_| context.text.to_owned())
    })?;
    let mut settings = batch_runs.optional(Settings::read)?.unwrap_or_default();
    settings.generated = generated.optional(CapKeys::generated)?.unwrap_or_default();
    let mut count = 0;
    steps.items("an array of steps", |json| {
        let step = Step::read(step_number(count)?, json)?;
        count += 1;
        visit(&settings, &step, json)
    })?;
    Ok((settings, context))
}

fn step_number(earlier: usize) -> Result<u32> {
    budget::within("steps in one run", earlier + 1, budget::RUN_JOBS)?;
    Ok(earlier as u32 + 1)
}

fn step_path(number: u32) -> Path<'static> {
    Path::Item(&Path::Key(&Path::Spec, "steps"), number as usize)
}

/// What a node needs to know of those before it.
#[derive(Default)]
struct Earlier {
    last_with_pieces: Option<usize>,
    config_builders: Vec<usize>,
    is_guarded: bool,
}

impl Earlier {
    /// For each step that has pieces.
    fn note(&mut self, index: usize, kind: Kind) {
        self.last_with_pieces = Some(index);
        self.config_builders.extend((kind == Kind::ConfigBuilder).then_some(index));
    }

    fn is_guarded_with(&self, step: &Step) -> bool {
        self.is_guarded || step.safeguards != Safeguards::default()
    }

    /// A step with no piece ends `skipped`. Nothing waits for it, or later steps would be skipped too.
    fn next(&self, step: &Step, json: &Json, definition: usize) -> Result<(Node, Option<Opaque>)> {
        json.budget
            .build(size_of::<(Node, Leg)>() + size_of_val(self.config_builders.as_slice()))?;
        if !step.has_pieces() {
            return Ok((Node { key: step.key(), ..Node::default() }, None));
        }
        let site = step.site(step::Target::default());
        let placeholder = Leg {
            number: 1,
            name: step.key(),
            labels: site.runs_on,
            environment: site.environment,
            placeholder: true,
            step: Some(step.number),
            ..Leg::default()
        };
        let node = Node {
            key: step.key(),
            definition: Some(definition),
            waits_for: self.last_with_pieces.into_iter().collect(),
            reads: self.config_builders.clone(),
            late: true,
            legs: Legs { legs: vec![placeholder], ..Legs::default() },
            ..Node::default()
        };
        Ok((node, Some(live::definition(step, json, self.is_guarded_with(step))?)))
    }
}
