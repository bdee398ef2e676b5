//! From a submitted file to its plan, its list of jobs, or the files that it calls.

use std::collections::HashSet;

use super::expression::Value;
use super::frame::Frame;
use super::library::{Library, Missing};
use super::planner::{Planner, Purpose};
use super::reader::Reader;
use super::settings::{self, Settings};
use super::triggers::inputs;
use super::workflow::Workflow;
use super::{identity, limits, payload, placement};
use crate::budget::Budget;
use crate::error::Result;
use crate::identity::{Numbering, RunNumbers};
use crate::plan::{Definitions, Details, Leg, Listed, Plan, Scope};
use crate::stored::github::{Definition, LegData};
use crate::stored::{RerunLimit, Rules};
use crate::submission::Context;

/// What `submit` stores.
pub fn plan(
    workflow: &str,
    context: &mut Context,
    numbering: Numbering,
    budget: &Budget,
) -> Result<Plan> {
    build(workflow, context, Purpose::Store, numbering, budget)
}

/// The jobs that `submit` would create. A job whose called file is missing gives its own legs.
pub fn list(
    workflow: &str,
    context: &mut Context,
    definitions: Definitions,
    budget: &Budget,
) -> Result<Vec<Listed>> {
    let mut rows = Vec::new();
    let plan = build(
        workflow,
        context,
        Purpose::List(definitions),
        &mut |_| RunNumbers::default(),
        budget,
    )?;
    flatten(plan.scope, &[], &mut rows, budget)?;
    Ok(rows)
}

/// The called files that the context lacks, looking into those that it has.
pub fn needed_files(workflow: &str, context: &Context, budget: &Budget) -> Result<Vec<String>> {
    let (_, library) = load(workflow, context, Missing::Note, budget)?;
    Ok(library.missing().cloned().collect())
}

fn load(
    text: &str,
    context: &Context,
    missing: Missing,
    budget: &Budget,
) -> Result<(Workflow, Library)> {
    Reader::run(budget, |reader| {
        let workflow = Workflow::read(text, None, reader)?;
        let library = Library::load(&workflow.jobs, &[], &context.files, missing, reader)?;
        Ok((workflow, library))
    })
}

fn build(
    text: &str,
    context: &mut Context,
    purpose: Purpose,
    numbering: Numbering,
    budget: &Budget,
) -> Result<Plan> {
    let (workflow, library) = load(
        text,
        context,
        if purpose == Purpose::Store { Missing::Refuse } else { Missing::Note },
        budget,
    )?;
    check_job_keys(&workflow, &library, context, budget)?;
    settings::check(&context.values)?;
    // Only `triggered` reads this, and what stays is stored and sent in every payload.
    context.values.shift_remove("changes");
    settings::name_workflow(&mut context.values, workflow.name.as_deref());
    inputs::fill(&workflow.root, &mut context.values, budget)?;
    let identity = identity::read(workflow.name.as_deref(), context);
    let needs_numbers = identity::lacks_numbers(&context.values)
        && (workflow.reads_run_numbers() || library.workflows().any(Workflow::reads_run_numbers));
    let numbers = if needs_numbers { numbering(&identity) } else { RunNumbers::default() };
    let settings =
        Settings::adding(&context.values, &identity::missing_numbers(&context.values, numbers));
    let contexts = settings.contexts(&settings.inputs, Value::Null);
    let purpose = match purpose {
        Purpose::List(definitions) if !settings.has_ref() => Purpose::ListWithoutEvent(definitions),
        purpose => purpose,
    };
    let run_name = purpose.of_event(&workflow.run_name);
    let run_name = run_name.map(|field| field.text(&contexts, budget)).transpose()?;
    let concurrency = purpose
        .of_event(&workflow.concurrency)
        .map(|field| field.evaluate(&contexts, budget, placement::concurrency))
        .transpose()?;
    let jobs_use_groups =
        |workflow: &Workflow| workflow.jobs.iter().any(|job| job.concurrency.is_some());
    let frame = Frame { inputs: settings.inputs.clone(), ..Frame::default() };
    Ok(Plan {
        name: run_name
            .into_iter()
            .chain(workflow.name.as_deref().map(str::to_owned))
            .find(|name| !name.trim().is_empty()),
        identity,
        rules: Rules {
            rerun_repeats_dependents: true,
            rerun_limit: Some(RerunLimit { count: limits::RERUNS, seconds: limits::RERUN_SECONDS }),
            queue_limit: Some(limits::QUEUE_SECONDS),
            approval_limit: Some(limits::APPROVAL_SECONDS),
            run_limit: Some(limits::RUN_SECONDS),
            ..Rules::default()
        },
        concurrency: concurrency.into_iter().collect(),
        legs_use_groups: jobs_use_groups(&workflow)
            || library
                .workflows()
                .any(|called| called.concurrency.is_some() || jobs_use_groups(called)),
        is_reordered: true,
        scope: Planner::new(&settings, &library, purpose, budget).scope(&workflow, &frame)?,
    })
}

/// Nested reusable workflows can have very many keys, so only the callers that the context names are opened.
fn check_job_keys(
    workflow: &Workflow,
    library: &Library,
    context: &Context,
    budget: &Budget,
) -> Result<()> {
    if context.job_keys().next().is_none() || library.missing().next().is_some() {
        return Ok(());
    }
    let callers: HashSet<&str> = context
        .job_keys()
        .flat_map(|(_, key)| {
            key.match_indices('/').take(limits::CALL_LEVELS).filter_map(|(end, _)| key.get(..end))
        })
        .collect();
    let (mut keys, mut pending) = (Vec::new(), vec![(String::new(), workflow)]);
    while let Some((prefix, workflow)) = pending.pop() {
        for job in &workflow.jobs {
            let key = format!("{prefix}{}", job.id);
            budget.build(size_of::<String>() + key.len())?;
            match job.uses.as_ref().and_then(|uses| library.get(&uses.file)) {
                Some(called) if callers.contains(key.as_str()) => pending.push((key + "/", called)),
                Some(_) => {}
                None => keys.push(key),
            }
        }
    }
    context.check_job_keys(keys.iter().map(String::as_str))
}

/// The first jobs of a called workflow show the needs of their caller, given as `inherited`.
fn flatten(
    scope: Scope,
    inherited: &[String],
    rows: &mut Vec<Listed>,
    budget: &Budget,
) -> Result<()> {
    let keys: Vec<String> = scope.nodes.iter().map(|node| node.key.clone()).collect();
    for node in scope.nodes {
        let own: Vec<String> =
            node.waits_for.iter().filter_map(|need| keys.get(*need).cloned()).collect();
        let needs = if own.is_empty() { inherited } else { &own };
        let needs_bytes: usize = needs.iter().map(|need| size_of::<String>() + need.len()).sum();
        let text = node.definition.and_then(|index| scope.definitions.get(index));
        let definition = text.map(|text| Definition::read(text)).transpose()?;
        for leg in node.legs.legs {
            if let Some(called) = leg.scope {
                flatten(called, needs, rows, budget)?;
                continue;
            }
            // Each value of the matrix follows a comma, a colon or a bracket.
            let values = leg
                .matrix
                .iter()
                .flat_map(|matrix| matrix.bytes())
                .filter(|byte| matches!(byte, b',' | b':' | b'['))
                .count();
            budget.build(needs_bytes + values * size_of::<serde_json::Value>())?;
            budget.build(text.map_or(0, String::len))?;
            let details = definition.as_ref().map(|definition| details(definition, &leg));
            let details = details.transpose()?.unwrap_or_default();
            rows.push(Listed {
                key: node.key.clone(),
                deferred: leg.placeholder,
                matrix: leg.matrix.as_deref().map(crate::stored::read).transpose()?,
                name: leg.name,
                labels: leg.labels,
                needs: needs.to_vec(),
                error: leg.error,
                details: Details {
                    max_parallel: node.legs.max_parallel.or(details.max_parallel),
                    ..details
                },
                ..Listed::default()
            });
        }
    }
    Ok(())
}

fn details(definition: &Definition, leg: &Leg) -> Result<Details> {
    // A placeholder is no leg of the matrix yet, unless it is one leg's call.
    let is_unexpanded = leg.data.is_empty() && leg.matrix.is_none();
    let job = if is_unexpanded {
        payload::job_as_written(definition)?
    } else if leg.data.is_empty() {
        definition.body.into()
    } else {
        let matrix = leg.matrix.as_deref().map(crate::stored::read).transpose()?;
        payload::job_of_leg(definition, LegData::read(&leg.data)?, matrix)?
    };
    Ok(Details {
        condition: Some(definition.condition.clone()).filter(|text| !text.is_empty()),
        max_parallel: is_unexpanded.then(|| payload::written_cap(definition)).flatten(),
        definition: Some(job.into_owned()),
        ..Details::default()
    })
}
