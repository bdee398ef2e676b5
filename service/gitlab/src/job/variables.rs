//! A job's variables: GitLab's predefined ones, then the payload's, then its secrets and its identity.

use anyhow::Result;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;

use super::{Claimed, Payload, expansion, number_for};
use crate::secrets::Granted;
use crate::source::Context;

pub type Variables = IndexMap<String, Variable>;

#[derive(Serialize)]
pub struct Variable {
    pub key: String,
    pub value: String,
    /// Service containers get it too.
    pub public: bool,
    pub masked: bool,
    /// The runner does not expand it.
    pub raw: bool,
    pub file: bool,
}

impl Variable {
    pub fn new(key: &str, value: impl ToString) -> Self {
        let (key, value) = (key.to_owned(), value.to_string());
        Self { key, value, public: true, masked: false, raw: false, file: false }
    }

    pub fn secret(key: &str, value: impl ToString) -> Self {
        Self { public: false, masked: true, raw: true, ..Self::new(key, value) }
    }
}

/// It replaces one of the same name.
pub fn add(variables: &mut Variables, variable: Variable) {
    variables.insert(variable.key.clone(), variable);
}

pub fn of(
    claimed: &Claimed,
    payload: &Payload,
    secrets: &Granted,
    runner: &str,
) -> Result<Variables> {
    let of_payload = payload.variables.iter().map(|(key, value)| Variable {
        raw: payload.raw_variables.contains(key) || is_free_text(key, value, &payload.context),
        ..Variable::new(key, value)
    });
    let of_secrets = secrets.variables.iter().map(|(key, secret)| Variable {
        file: secret.is_file,
        ..Variable::secret(key, &secret.text)
    });
    let identity =
        [Variable::new("CI_JOB_ID", claimed.job), Variable::secret("CI_JOB_TOKEN", &claimed.token)];
    let all =
        predefined(claimed, payload, runner).chain(of_payload).chain(of_secrets).chain(identity);
    let mut variables = Variables::new();
    all.for_each(|variable| add(&mut variables, variable));
    expansion::resolve(&mut variables)?;
    Ok(variables)
}

/// A commit's message or a branch's name is no part of the file, and a `$` in it must not reach a secret.
fn is_free_text(key: &str, value: &str, context: &Context) -> bool {
    let prefixes = ["CI_COMMIT_", "CI_MERGE_REQUEST_", "CI_EXTERNAL_PULL_REQUEST_", "GITLAB_USER_"];
    prefixes.iter().any(|prefix| key.starts_with(prefix)) && context.get(key) == Some(value)
}

fn predefined(
    claimed: &Claimed,
    payload: &Payload,
    runner: &str,
) -> impl Iterator<Item = Variable> {
    let context = &payload.context;
    let project = context.get("CI_PROJECT_PATH").unwrap_or(&claimed.project);
    let (namespace, name) = project.rsplit_once('/').unwrap_or(("", project));
    let short = |sha: &str| sha.chars().take(8).collect::<String>();
    let always = [
        Variable::new("CI", true),
        Variable::new("GITLAB_CI", true),
        Variable::new("CI_SERVER", "yes"),
        Variable::new("CI_PIPELINE_ID", claimed.run),
        Variable::new("CI_PROJECT_ID", number_for(&claimed.project)),
        Variable::new("CI_PROJECT_PATH", project),
        Variable::new("CI_PROJECT_PATH_SLUG", slug(project)),
        Variable::new("CI_PROJECT_NAMESPACE", namespace),
        Variable::new("CI_PROJECT_NAME", name),
        // Some runners need one, and would run a file of that name in place of what was submitted.
        Variable::new(
            "CI_CONFIG_PATH",
            context.path.as_deref().unwrap_or(".submitted-to-legwork.yml"),
        ),
        Variable::new("CI_JOB_STARTED_AT", format_args!("{:.0}", Timestamp::now())),
        Variable::new("CI_JOB_TIMEOUT", payload.timeout()),
        Variable::new("CI_RUNNER_ID", number_for(runner)),
        Variable::new("CI_RUNNER_DESCRIPTION", runner),
    ];
    let derived = [
        context.get("CI_COMMIT_SHA").map(|sha| Variable::new("CI_COMMIT_SHORT_SHA", short(sha))),
        context.get("CI_COMMIT_REF_NAME").map(|it| Variable::new("CI_COMMIT_REF_SLUG", slug(it))),
    ];
    always.into_iter().chain(derived.into_iter().flatten())
}

fn slug(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    name.chars().map(plain).take(63).collect::<String>().trim_matches('-').to_owned()
}
