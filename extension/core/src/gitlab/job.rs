//! One job as the file defines it, with its defaults, validated.

use std::collections::HashSet;
use std::rc::Rc;

use super::config::{Config, DEFAULTS};
use super::environment::Environment;
use super::limits;
use super::needs::{self, Needs};
use super::only::Filter;
use super::parallel::Parallel;
use super::request::Request;
use super::rules::{self, Owner, Rule};
use super::settings;
use super::trigger;
use super::value::{Data, Map, Value, bare};
use super::variables;
use crate::error::{Result, suggest};
use crate::stored::gitlab::{Inherit, Variables, When};
use crate::stored::{Allow, Retry};

#[rustfmt::skip]
const COMMON_KEYS: &[&str] = &[
    "extends", "stage", "only", "except", "rules", "variables", "inherit", "allow_failure", "when",
    "needs", "resource_group", "environment", "interruptible", "parallel",
];

/// From `script` on, only a runner reads them.
#[rustfmt::skip]
const RUNNER_JOB_KEYS: &[&str] = &[
    "tags", "dependencies", "start_in", "retry", "timeout",
    "script", "run", "before_script", "after_script", "image", "services", "cache", "artifacts",
    "hooks", "id_tokens", "secrets", "identity", "coverage", "release", "pages", "publish", "inputs",
    "dast_configuration", "manual_confirmation",
];

pub struct Job {
    pub key: Rc<str>,
    /// What a runner is given.
    pub merged: Value,
    /// An index into `Config::stages`.
    pub stage: usize,
    pub stage_name: Rc<str>,
    pub is_trigger: bool,
    pub variables: Variables,
    pub inherited_variables: Inherit,
    pub parallel: Parallel,
    pub needs: Option<Needs>,
    pub dependencies: Option<Vec<Rc<str>>>,
    pub rules: Option<Vec<Rule>>,
    pub filter: Filter,
    pub when: When,
    pub allow: Allow,
    pub retry: Retry,
    pub timeout: u32,
    pub interruptible: bool,
    pub tags: Vec<Rc<str>>,
    pub resource_group: Option<Rc<str>>,
}

impl Job {
    pub fn parse(
        key: &Rc<str>,
        written: &Value,
        config: &Config,
        request: &Request,
    ) -> Result<Self> {
        let is_trigger = is_trigger(written, request)?;
        check_keys(key, written, is_trigger)?;
        written.read("trigger", trigger::check)?;
        written
            .read("inherit", |inherit| inherit.check_keys("inherit", &["default", "variables"]))?;
        let job = with_defaults(written, &config.defaults, is_trigger)?;
        request.budget.build(size_of::<Self>() + key.len())?;
        job.charge(0, request.budget)?;
        let job = with_flat_scripts(&job)?;

        let rules = job.read("rules", |rules| rules::parse(rules, Owner::Job, request))?;
        let when =
            settings::when(&job, if is_trigger { &["never", "delayed"] } else { &["never"] })?
                .unwrap_or_default();
        let needs = job.read("needs", |needs| Needs::parse(needs, request.budget))?;
        let (stage, stage_name) = stage(&job, config)?;
        Ok(Self {
            key: key.clone(),
            stage,
            stage_name,
            is_trigger,
            variables: variables::parse(&job, variables::KEYS)?,
            inherited_variables: inherit(&job, "variables")?,
            parallel: job
                .read("parallel", |parallel| Parallel::parse(parallel, is_trigger, request.budget))?
                .unwrap_or_default(),
            dependencies: job.read("dependencies", |names| dependencies(names, needs.as_ref()))?,
            needs,
            filter: Filter::parse(
                &job,
                rules.is_some() || config.workflow.rules.is_some(),
                request,
            )?,
            rules,
            when,
            allow: job
                .read("allow_failure", |allow| settings::allow_failure(allow, is_trigger))?
                .unwrap_or(settings::allowed(when == When::Manual)),
            retry: job.read("retry", settings::retry)?.unwrap_or_default(),
            timeout: job.read("timeout", settings::timeout)?.unwrap_or(limits::DEFAULT_TIMEOUT),
            interruptible: job.flag("interruptible")?.unwrap_or(false),
            tags: job.read("tags", settings::tags)?.unwrap_or_default(),
            resource_group: job
                .read("resource_group", |group| group.text("resource_group"))?
                .cloned(),
            merged: job,
        })
    }

    pub fn environment(&self) -> Option<Environment<'_>> {
        let written = self.merged.get("environment")?;
        let text = |key| written.get(key)?.as_text().map(|text| &**text);
        Some(Environment {
            name: written.get("name").unwrap_or(written).as_text()?,
            action: text("action"),
            tier: text("deployment_tier"),
            url: text("url"),
        })
    }

    pub fn reports_dotenv(&self) -> bool {
        let path = ["artifacts", "reports", "dotenv"];
        path.into_iter().try_fold(&self.merged, |value, key| value.get(key)).is_some()
    }
}

/// It starts a pipeline, or has no script and mirrors the status of another project's.
fn is_trigger(job: &Value, request: &Request) -> Result<bool> {
    let has = |key| job.get(key).is_some();
    let Some(written) =
        job.get("needs").filter(|_| !has("trigger") && !has("script") && !has("run"))
    else {
        return Ok(has("trigger"));
    };
    written.charge(0, request.budget)?;
    match needs::mirrors(written) {
        mirrors @ (0 | 1) => Ok(mirrors == 1),
        mirrors => Err(written.error(format!(
            "config should contain at most one bridge need, a `pipeline` with no `job`; found {mirrors}"
        ))),
    }
}

fn check_keys(key: &str, job: &Value, is_trigger: bool) -> Result<()> {
    if key.trim().is_empty() {
        return Err(job.error("a job's name can't be blank"));
    }
    // A key that is set to null counts as absent, so it is allowed on any kind of job.
    let is_cleared = |key: &str, value: &Value| {
        value.is_null() && (key == "trigger" || RUNNER_JOB_KEYS.contains(&key))
    };
    let keys = job.as_map().map_or(Ok(()), |map| {
        let kept = job.with_map(
            map.iter()
                .filter(|(key, value)| !is_cleared(key, value))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        );
        if is_trigger {
            kept.check_keys("trigger job", &[COMMON_KEYS, &["trigger"]].concat())
        } else {
            kept.check_keys("job", &[COMMON_KEYS, RUNNER_JOB_KEYS].concat())
        }
    });
    if !is_trigger && job.get("script").or(job.get("run")).is_none() {
        let mut error = job.error("config should implement the script:, run:, or trigger: keyword; a template's name starts with a dot");
        error.problems.extend(keys.err().into_iter().flat_map(|error| error.problems));
        return Err(error);
    }
    keys?;
    match ["only", "except", "start_in"].into_iter().find_map(|key| Some((key, job.get(key)?))) {
        Some((key, value)) if job.get("rules").is_some() => {
            Err(value.error(format!("config key may not be used with `rules`: {key}")))
        }
        _ => Ok(()),
    }
}

fn inherit(job: &Value, key: &str) -> Result<Inherit> {
    let Some(value) = job.get("inherit").and_then(|inherit| inherit.get(key)) else {
        return Ok(Inherit::All);
    };
    let what = format!("inherit:{key}");
    match &value.data {
        Data::Bool(true) => Ok(Inherit::All),
        Data::Bool(false) => Ok(Inherit::Only([].into())),
        Data::List(names) => {
            if key == "default" {
                names
                    .iter()
                    .try_for_each(|name| name.choice(&what, &DEFAULTS.map(|key| (key, ()))))?;
            }
            Ok(Inherit::Only(value.texts(&what)?.into_iter().collect()))
        }
        _ => Err(value.expected(&what, "a boolean or an array of strings")),
    }
}

/// The job without its cleared keys and `extends`, and with the defaults that it takes.
fn with_defaults(job: &Value, defaults: &Map, is_trigger: bool) -> Result<Value> {
    let inherit = inherit(job, "default")?;
    let own =
        job.map("a job")?.iter().filter(|(key, value)| !value.is_null() && &***key != "extends");
    let taken = defaults.iter().filter(|(key, _)| {
        job.get(key).is_none() && inherit.takes(key) && (!is_trigger || &***key == "interruptible")
    });
    Ok(job.with_map(own.chain(taken).map(|(key, value)| (key.clone(), value.clone())).collect()))
}

fn with_flat_scripts(owner: &Value) -> Result<Value> {
    let Some(mut map) = owner.as_map().cloned() else { return Ok(owner.clone()) };
    for (key, value) in &mut map {
        match &**key {
            "hooks" => *value = with_flat_scripts(value)?,
            "script" | "before_script" | "after_script" | "pre_get_sources_script"
                if value.as_list().is_some() =>
            {
                *value =
                    value.with(Data::List(value.flattened(key)?.into_iter().cloned().collect()));
            }
            _ => {}
        }
    }
    Ok(owner.with_map(map))
}

fn stage(job: &Value, config: &Config) -> Result<(usize, Rc<str>)> {
    let name = job.read("stage", |stage| stage.text("stage"))?.map_or("test", |name| name);
    config.stages.get_full(name).map(|(index, name)| (index, name.clone())).ok_or_else(|| {
        let advice = suggest(name, config.stages.iter().map(|stage| &**stage));
        job.get("stage")
            .unwrap_or(job)
            .error(format!("chosen stage {} does not exist; {advice}", bare(name)))
    })
}

fn dependencies(value: &Value, needs: Option<&Needs>) -> Result<Vec<Rc<str>>> {
    let names = value.texts("dependencies")?;
    if let Some(needs) = needs.filter(|needs| needs.has_external || !needs.entries.is_empty()) {
        let needed: HashSet<&Rc<str>> = needs.entries.iter().map(|need| &need.job).collect();
        if let Some(name) = names.iter().find(|name| !needed.contains(name)) {
            return Err(value.error(format!(
                "dependencies: the {} should be part of needs, written the same way",
                bare(name)
            )));
        }
    }
    Ok(names)
}
