//! The merged document, validated: stages, defaults, variables, the workflow and the jobs.

use std::rc::Rc;

use indexmap::IndexSet;

use super::job::Job;
use super::request::Request;
use super::rules::{self, Owner, Rule};
use super::settings;
use super::value::{Map, Value, gather};
use super::variables;
use crate::error::Result;
use crate::stored::OnNewCommit;
use crate::stored::gitlab::Variables;

/// The keywords that never name a job.
const RESERVED: [&str; 3] = ["include", "stages", "variables"];
/// Keys of `default` that may also stand at the top level.
const OLD_DEFAULTS: [&str; 5] = ["image", "services", "cache", "before_script", "after_script"];
pub const DEFAULTS: [&str; 12] = [
    "image",
    "services",
    "cache",
    "before_script",
    "after_script",
    "hooks",
    "artifacts",
    "id_tokens",
    "tags",
    "retry",
    "interruptible",
    "timeout",
];

/// Whether a top-level entry is no job. What looks like a job is one, under most of the keywords too.
pub fn is_keyword(key: &str, value: &Value) -> bool {
    let is_job =
        || ["script", "run", "trigger", "extends"].iter().any(|it| value.get(it).is_some());
    let may_name_job = ["default", "workflow"].contains(&key) || OLD_DEFAULTS.contains(&key);
    RESERVED.contains(&key) || may_name_job && !is_job()
}

fn keyword<'a>(document: &'a Value, key: &str) -> Option<&'a Value> {
    document.get(key).filter(|value| is_keyword(key, value))
}

pub struct Config {
    /// From `.pre` to `.post`.
    pub stages: IndexSet<Rc<str>>,
    pub defaults: Map,
    pub variables: Variables,
    pub workflow: Workflow,
    /// By stage, then as written.
    pub jobs: Vec<Job>,
}

#[derive(Default)]
pub struct Workflow {
    pub name: Option<Rc<str>>,
    pub rules: Option<Vec<Rule>>,
    pub auto_cancel: AutoCancel,
}

#[derive(Clone, Copy, Default)]
pub struct AutoCancel {
    pub on_new_commit: Option<OnNewCommit>,
    pub on_job_failure: Option<bool>,
}

impl Config {
    pub fn parse(document: &Value, request: &Request) -> Result<Self> {
        let entries = document.map("the file")?;
        for (_, value) in entries.iter().filter(|(key, value)| is_keyword(key, value)) {
            value.charge(0, request.budget).map_err(|error| value.origin.locate(error))?;
        }
        let mut config = Self {
            stages: stages(document)?,
            defaults: defaults(document)?,
            variables: variables::parse(document, variables::TOP_LEVEL_KEYS)?,
            workflow: keyword(document, "workflow")
                .map(|workflow| Workflow::parse(workflow, request))
                .transpose()?
                .unwrap_or_default(),
            jobs: Vec::new(),
        };
        let visible =
            entries.iter().filter(|(key, value)| !is_keyword(key, value) && !key.starts_with('.'));
        let mut jobs = gather(visible.map(|(key, job)| {
            Job::parse(key, job, &config, request)
                .map_err(|error| job.origin.locate(error).in_job(key))
        }))?;
        if jobs.is_empty() {
            return Err(document.error("jobs config should contain at least one visible job; a name that starts with a dot is hidden"));
        }
        jobs.sort_by_key(|job| job.stage);
        config.jobs = jobs;
        Ok(config)
    }
}

fn stages(document: &Value) -> Result<IndexSet<Rc<str>>> {
    let names = |stages: &Value| {
        stages
            .flattened("stages")?
            .into_iter()
            .map(|stage| stage.text("a stage").cloned())
            .collect()
    };
    let written: Vec<Rc<str>> = document
        .read("stages", names)?
        .unwrap_or_else(|| ["build", "test", "deploy"].map(Rc::from).into());
    let between = written.into_iter().filter(|stage| &**stage != ".post");
    Ok([".pre".into()].into_iter().chain(between).chain([".post".into()]).collect())
}

fn defaults(document: &Value) -> Result<Map> {
    let mut defaults = Map::new();
    if let Some(default) = keyword(document, "default") {
        default.check_keys("default", &DEFAULTS)?;
        default.read("tags", settings::tags)?;
        default.read("retry", settings::retry)?;
        default.read("timeout", settings::timeout)?;
        default.flag("interruptible")?;
        // As in GitLab, a default timeout is checked but reaches no job.
        let inherited = DEFAULTS.into_iter().filter(|key| *key != "timeout");
        defaults.extend(inherited.filter_map(|key| Some((key.into(), default.get(key)?.clone()))));
    }
    for key in OLD_DEFAULTS {
        if let Some(value) = keyword(document, key)
            && defaults.insert(key.into(), value.clone()).is_some()
        {
            return Err(value.error(format!(
                "{key} is defined in top-level and `default:` entry; keep one of them"
            )));
        }
    }
    Ok(defaults)
}

impl Workflow {
    fn parse(workflow: &Value, request: &Request) -> Result<Self> {
        workflow.check_keys("workflow", &["name", "rules", "auto_cancel"])?;
        Ok(Self {
            name: workflow.read("name", |name| name.text("workflow:name"))?.cloned(),
            rules: workflow.read("rules", |rules| rules::parse(rules, Owner::Workflow, request))?,
            auto_cancel: AutoCancel::parse(workflow)?,
        })
    }
}

impl AutoCancel {
    /// The `auto_cancel` of the workflow or of one of its rules.
    pub fn parse(owner: &Value) -> Result<Self> {
        const ON_NEW_COMMIT: [(&str, OnNewCommit); 3] = [
            ("conservative", OnNewCommit::CancelRun),
            ("interruptible", OnNewCommit::CancelInterruptible),
            ("none", OnNewCommit::Nothing),
        ];
        let Some(written) = owner.get("auto_cancel") else { return Ok(Self::default()) };
        written.check_keys("auto_cancel", &["on_new_commit", "on_job_failure"])?;
        Ok(Self {
            on_new_commit: written
                .read("on_new_commit", |word| word.choice("on_new_commit", &ON_NEW_COMMIT))?,
            on_job_failure: written.read("on_job_failure", |word| {
                word.choice("on_job_failure", &[("none", false), ("all", true)])
            })?,
        })
    }

    pub fn over(self, base: Self) -> Self {
        Self {
            on_new_commit: self.on_new_commit.or(base.on_new_commit),
            on_job_failure: self.on_job_failure.or(base.on_job_failure),
        }
    }
}
