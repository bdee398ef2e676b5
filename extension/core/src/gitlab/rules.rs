//! `rules`, on a job, the workflow or an include.

use std::rc::Rc;

use super::config::AutoCancel;
use super::expression::Expression;
use super::needs::Needs;
use super::patterns::Paths;
use super::request::Request;
use super::settings;
use super::value::Value;
use super::variables::{self, Expansion, Layers};
use crate::error::Result;
use crate::stored::gitlab::{Variables, When};

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Job,
    TriggerJob,
    Workflow,
    Include,
}

pub struct Rule {
    pub written: Value,
    condition: Option<Rc<Expression>>,
    changes: Option<Globs>,
    exists: Option<Globs>,
    pub when: Option<When>,
    pub allow_failure: Option<bool>,
    pub interruptible: Option<bool>,
    pub variables: Variables,
    pub needs: Option<Needs>,
    pub auto_cancel: AutoCancel,
}

/// The keys of a job that its matching rule replaces.
pub const OVERRIDES: [&str; 5] = ["when", "start_in", "allow_failure", "needs", "interruptible"];

pub fn parse(value: &Value, owner: Owner, request: &Request) -> Result<Vec<Rule>> {
    let rules = value.flattened("rules")?;
    if rules.is_empty() && owner != Owner::Include {
        return Err(value.error("rules can't be blank; list a rule, or leave the key out"));
    }
    request.budget.build(rules.len() * size_of::<Rule>())?;
    rules.into_iter().map(|rule| Rule::parse(rule, owner, request)).collect()
}

/// The first rule that holds, and its index; `None` if there is none or it says `never`.
pub fn admitting<'a>(
    rules: &'a [Rule],
    variables: &Layers,
    request: &Request,
) -> Result<Option<(usize, &'a Rule)>> {
    for (index, rule) in rules.iter().enumerate() {
        if rule.holds(variables, request).map_err(|error| rule.written.origin.locate(error))? {
            return Ok((rule.when != Some(When::Never)).then_some((index, rule)));
        }
    }
    Ok(None)
}

impl Rule {
    fn parse(rule: &Value, owner: Owner, request: &Request) -> Result<Self> {
        const JOB_KEYS: &[&str] =
            &["start_in", "allow_failure", "variables", "needs", "interruptible"];
        const JOB_WHENS: &[&str] = &["on_success", "on_failure", "manual", "delayed"];
        let (keys, barred): (&[&str], &[&str]) = match owner {
            Owner::Job => (JOB_KEYS, &[]),
            Owner::TriggerJob => (JOB_KEYS, &["delayed"]),
            Owner::Workflow => (&["variables", "auto_cancel"], JOB_WHENS),
            Owner::Include => (&[], JOB_WHENS),
        };
        rule.check_keys("rule", &[&["if", "changes", "exists", "when"], keys].concat())?;
        Ok(Self {
            written: rule.clone(),
            condition: rule.read("if", |condition| request.expression(condition))?,
            changes: rule.read("changes", Globs::changes)?,
            exists: rule.read("exists", Globs::exists)?,
            when: settings::when(rule, barred)?,
            allow_failure: rule.flag("allow_failure")?,
            interruptible: rule.flag("interruptible")?,
            variables: variables::parse(rule, variables::KEYS)?,
            needs: rule.read("needs", |needs| Needs::parse(needs, request.budget))?,
            auto_cancel: AutoCancel::parse(rule)?,
        })
    }

    fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        Ok(self
            .condition
            .as_ref()
            .map_or(Ok(true), |condition| condition.holds(variables, request))?
            && self
                .changes
                .as_ref()
                .map_or(Ok(true), |globs| globs.any_changed(variables, request))?
            && self
                .exists
                .as_ref()
                .map_or(Ok(true), |globs| globs.any_exists(variables, request))?)
    }
}

pub struct Globs(Vec<Rc<str>>);

impl Globs {
    pub fn changes(value: &Value) -> Result<Self> {
        Self::parse(value, "changes", &["paths", "compare_to"])
    }

    fn exists(value: &Value) -> Result<Self> {
        match value.as_text() {
            Some(glob) => Ok(Self(vec![glob.clone()])),
            None => Self::parse(value, "exists", &["paths", "project", "ref"]),
        }
    }

    fn parse(value: &Value, what: &str, keys: &[&str]) -> Result<Self> {
        if value.as_map().is_none() {
            return value.texts(what).map(Self);
        }
        value.check_keys(what, keys)?;
        let paths = value
            .get("paths")
            .ok_or_else(|| value.error(format!("{what} config missing required keys: paths")))?;
        paths.texts(what).map(Self)
    }

    /// With no diff, everything counts as changed.
    pub fn any_changed(&self, variables: &Layers, request: &Request) -> Result<bool> {
        request
            .changed
            .as_ref()
            .map_or(Ok(true), |changed| self.any_in(changed, "", variables, request))
    }

    fn any_exists(&self, variables: &Layers, request: &Request) -> Result<bool> {
        self.any_in(&request.existing, "**/*", variables, request)
    }

    /// `in_folder` completes a glob that ends in a slash.
    fn any_in(
        &self,
        paths: &Paths,
        in_folder: &str,
        variables: &Layers,
        request: &Request,
    ) -> Result<bool> {
        request.budget.step(1)?;
        for glob in &self.0 {
            let mut glob = variables.expand(glob, Expansion::PATH, request.budget)?;
            if glob.ends_with('/') {
                glob.push_str(in_folder);
            }
            if paths.any_matches(glob, &request.patterns)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
