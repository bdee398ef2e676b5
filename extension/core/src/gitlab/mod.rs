//! The GitLab front end: turns a `.gitlab-ci.yml` into a plan.
//!
//! `include`, `extends` and `reference` make one document, `config` validates it, `pipeline`
//! decides which jobs exist, `nodes` writes the plan, and `runtime` answers the engine from it.

mod component;
mod config;
mod cycles;
mod downstream;
mod duration;
mod environment;
mod expression;
mod extends;
mod generated;
mod header;
mod include;
mod inputs;
mod instances;
mod interpolation;
mod job;
mod late_variables;
mod limits;
mod listing;
mod load;
mod location;
mod need_lists;
mod needs;
mod nodes;
mod only;
mod parallel;
mod path_lists;
mod path_rules;
mod patterns;
mod pipeline;
mod placeholders;
mod reference;
mod regexp;
mod request;
mod resource_groups;
mod rules;
mod runtime;
mod settings;
mod source;
mod stored_job;
mod trigger;
mod value;
mod variables;
mod waits;

use crate::budget::Budget;
use crate::error::Result;
use crate::front_end::FrontEnd;
use crate::missing::MissingFile;
use crate::plan::{Definitions, Listed, Plan};
use crate::submission::Context;
use config::Config;
pub use duration::seconds as duration_seconds;
pub use late_variables::is_variable_name;
pub use limits::NAME_CHARS as VARIABLE_NAME_CHARS;
use pipeline::Pipeline;
use request::Request;
pub use request::variables_to_text;
pub use settings::{failure_reason, failure_reasons};
pub use variables::mention;

pub const CONTEXT_KEYS: &[&str] = &[
    "variables",
    "predefined",
    "inputs",
    "components",
    "changes",
    "changes_since",
    "paths",
    "durations",
    "needs_limit",
    "path",
    "resource_groups",
    "forwarded",
    "trigger_label",
    "unverified_ref",
];

/// What `submit` stores.
pub fn plan(workflow: &str, context: &Context, budget: &Budget) -> Result<Plan> {
    with_pipeline(workflow, context, budget, nodes::plan)
}

/// The jobs that `plan` would create, in order.
pub fn list(
    workflow: &str,
    context: &Context,
    definitions: Definitions,
    budget: &Budget,
) -> Result<Vec<Listed>> {
    with_pipeline(workflow, context, budget, |pipeline| listing::list(pipeline, definitions))
}

/// The includes that the context's `files` lacks, following those that it has, and their wildcards.
pub fn needed_files(workflow: &str, context: &Context, budget: &Budget) -> Result<Vec<String>> {
    include::needed(workflow, &Request::new(context, budget)?)
}

/// The same with their refs, in the parts that a fetch needs.
pub fn missing_files(
    workflow: &str,
    context: &Context,
    budget: &Budget,
) -> Result<Vec<MissingFile>> {
    include::missing(workflow, &Request::new(context, budget)?)
}

/// `context` is the JSON text of `Context::values`.
pub fn open(context: String) -> Box<dyn FrontEnd> {
    Box::new(runtime::Runtime::new(context))
}

fn with_pipeline<T>(
    workflow: &str,
    context: &Context,
    budget: &Budget,
    finish: impl FnOnce(&Pipeline) -> Result<T>,
) -> Result<T> {
    let request = Request::new(context, budget)?;
    let document = include::merged(workflow, &request)?;
    let document = extends::resolve(&document, budget)?;
    let document = reference::resolve(&document, budget)?;
    let config = Config::parse(&document, &request)?;
    context.check_job_keys(config.jobs.iter().map(|job| &*job.key))?;
    finish(&Pipeline::build(&config, &request)?)
}
