//! What a trigger job gives to the pipeline that it starts: its context, and how the job follows it.

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::load;
use super::stored_job::StoredJob;
use super::variables::{Expansion, Layers};
use crate::budget::Budget;
use crate::error::{Error, Kind, Result, quote};
use crate::front_end::{ChildRequest, Downstream};
use crate::stored::gitlab::Variable;
use crate::stored::{self, Follow};
use crate::submission::setting;

/// What a child in the same project takes from its parent's context, unless it is given its own.
const INHERITED_KEYS: &[&str] = &[
    "resource_groups",
    "changes",
    "changes_since",
    "components",
    "paths",
    "needs_limit",
    "trigger_label",
];

/// A backend may pass these in `variables`. They describe the parent, so they are never forwarded.
const PREDEFINED_PREFIXES: &[&str] = &[
    "CI_API_",
    "CI_COMMIT_",
    "CI_DEFAULT_BRANCH",
    "CI_EXTERNAL_PULL_REQUEST_",
    "CI_MERGE_REQUEST_",
    "CI_OPEN_MERGE_REQUESTS",
    "CI_PIPELINE_",
    "CI_PROJECT_",
    "CI_REGISTRY",
    "CI_REPOSITORY_URL",
    "CI_SERVER_",
    "GITLAB_USER_",
];

/// These say which code a pipeline runs, and so which secrets it may have.
const SOURCE_PREFIXES: &[&str] =
    &["CI_COMMIT_", "CI_MERGE_REQUEST_", "CI_PROJECT_", "CI_REPOSITORY_URL", "CI_SERVER_"];

const SOURCE: &str = "CI_PIPELINE_SOURCE";
const UNVERIFIED: &str = "unverified_ref";

fn has_prefix(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

pub fn downstream(
    job: &StoredJob,
    parent: &str,
    request: ChildRequest,
    budget: &Budget,
) -> Result<Downstream> {
    #[derive(Deserialize)]
    struct Body {
        trigger: Option<Json>,
    }
    budget.build(32 * (parent.len() + job.definition.body.len()).min(1 << 20))?;
    let Some(trigger) = stored::read::<Body>(job.definition.body)?.trigger else {
        let message =
            format!("{} has no trigger, so it starts no pipeline", quote(&job.leg.identity.name));
        return Err(Error::new(Kind::Conflict, message));
    };
    let ChildRequest { parent_run, workflow, mut context, is_nested, is_trusted } = request;
    let (mut parent, layers): (stored::Context, _) = (stored::read(parent)?, job.layers());
    // A runner sets this id for its own jobs, but no runner expands what is forwarded.
    let mut with_id = layers.predefined.cloned().unwrap_or_default();
    with_id.entry("CI_PIPELINE_ID".into()).or_insert_with(|| Variable::new(parent_run.to_string()));
    let layers = Layers { predefined: Some(&with_id), ..layers };

    let mut predefined = if is_nested { predefined_of(&mut parent)? } else { Map::new() };
    if is_nested && !is_trusted {
        refuse_other_source(&context, &predefined)?;
    }
    // The child gets another source, which may have been all that showed this.
    let source = predefined.get(SOURCE).and_then(Json::as_str);
    let is_for_merge_request = source.is_some_and(|source| source.ends_with("_request_event"));
    predefined.extend(take_object(&mut context, "predefined")?);
    predefined.insert(SOURCE.into(), if is_nested { "parent_pipeline" } else { "pipeline" }.into());
    context.insert("predefined".into(), predefined.into());
    if let Some(Json::Object(variables)) = context.get_mut("variables") {
        variables.shift_remove(SOURCE);
    }

    let inherited = if is_nested { INHERITED_KEYS } else { &["trigger_label"] };
    for &key in inherited {
        if let Some(value) = parent.shift_remove(key) {
            context.entry(key).or_insert(value);
        }
    }
    let is_unverified = match is_nested {
        true => is_for_merge_request || parent.get(UNVERIFIED) == Some(&true.into()),
        false => !is_trusted,
    };
    if is_unverified {
        context.insert(UNVERIFIED.into(), true.into());
    }
    let mut variables = forwarded(&trigger["forward"], layers, budget)?;
    variables.extend(take_object(&mut context, "forwarded")?);
    context.insert("forwarded".into(), variables.into());
    if !context.contains_key("inputs") {
        let inputs = inputs(&trigger, workflow, &layers, budget)?;
        context.extend(inputs.map(|inputs| ("inputs".to_owned(), inputs)));
    }

    let follow = match trigger["strategy"].as_str() {
        None => Follow::Not,
        Some("mirror") => Follow::Exactly,
        Some(_) => Follow::UnlessSkipped,
    };
    Ok(Downstream { context, follow })
}

fn take_object(context: &mut stored::Context, key: &str) -> Result<Map<String, Json>> {
    setting(context, key, "a JSON object", Json::as_object)?;
    Ok(context.get_mut(key).and_then(Json::as_object_mut).map(std::mem::take).unwrap_or_default())
}

fn predefined_of(context: &mut stored::Context) -> Result<Map<String, Json>> {
    let mut predefined = take_object(context, "predefined")?;
    let variables = take_object(context, "variables")?.into_iter();
    predefined.extend(variables.filter(|(name, _)| has_prefix(name, PREDEFINED_PREFIXES)));
    Ok(predefined)
}

fn refuse_other_source(given: &stored::Context, of_parent: &Map<String, Json>) -> Result<()> {
    for key in ["predefined", "variables"] {
        let mut variables = given.get(key).and_then(Json::as_object).into_iter().flatten();
        let differs = |(name, value): &(&String, &Json)| {
            has_prefix(name, SOURCE_PREFIXES) && of_parent.get(*name) != Some(value)
        };
        if let Some((name, _)) = variables.find(differs) {
            return Err(Error::invalid(format!(
                "the context's {key} changes {}; a runner's child has its parent's ref, commit and repository",
                quote(name)
            )));
        }
    }
    Ok(())
}

/// The variables that `trigger:forward` chooses, each expanded among all of the job's.
fn forwarded(forward: &Json, all: Layers, budget: &Budget) -> Result<Map<String, Json>> {
    let mut chosen = Layers::default();
    if forward["yaml_variables"].as_bool().unwrap_or(true) {
        let Layers { global, inherit, job, matrix, rule, .. } = all;
        chosen = Layers { global, inherit, job, matrix, rule, ..chosen };
    }
    let of_file = chosen.flatten();
    if forward["pipeline_variables"].as_bool().unwrap_or(false) {
        let Layers { dotenv, forwarded, context, played, .. } = all;
        chosen = Layers { dotenv, forwarded, context, played, ..chosen };
    }
    let mut variables = Map::new();
    for (name, variable) in chosen.flatten() {
        if has_prefix(name, PREDEFINED_PREFIXES) && !of_file.contains_key(name) {
            continue;
        }
        budget.build(name.len() + variable.value.len() + 4 * size_of::<Json>())?;
        let value = match variable.raw {
            true => json!({"value": &*variable.value, "expand": false}),
            false => all.expand(&variable.value, Expansion::NAME, budget)?.into(),
        };
        variables.insert(name.to_owned(), value);
    }
    Ok(variables)
}

/// Those of `trigger:inputs`, or of the trigger's only include if the file that came takes inputs.
fn inputs(
    trigger: &Json,
    workflow: &str,
    layers: &Layers,
    budget: &Budget,
) -> Result<Option<Json>> {
    let include = match &trigger["include"] {
        Json::Array(includes) if includes.len() == 1 => includes.first(),
        include => Some(include),
    };
    let of_include = include.and_then(|include| include.get("inputs")).filter(|_| {
        load::documents(workflow, None, budget).is_ok_and(|documents| documents.len() > 1)
    });
    let Some(Json::Object(mut inputs)) = trigger.get("inputs").or(of_include).cloned() else {
        return Ok(None);
    };
    for value in inputs.values_mut() {
        if let Json::String(text) = value {
            *text = layers.expand(text, Expansion::PATH, budget)?;
        }
    }
    Ok(Some(inputs.into()))
}
