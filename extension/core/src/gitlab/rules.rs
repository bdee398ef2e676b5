//! `rules`, on a job, the workflow or an include.

use std::rc::Rc;

use super::config::AutoCancel;
use super::expression::Expression;
use super::location::Repository;
use super::needs::Needs;
use super::path_rules::{Changes, Exists};
use super::request::Request;
use super::settings;
use super::value::Value;
use super::variables::{self, Layers};
use crate::error::Result;
use crate::stored::gitlab::{Variables, When};

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Job,
    Workflow,
    Include,
}

pub struct Rule {
    pub written: Value,
    condition: Option<Rc<Expression>>,
    changes: Option<Changes>,
    exists: Option<Exists>,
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
        // GitLab takes the last three, and gives them no effect.
        const WORKFLOW_KEYS: &[&str] =
            &["variables", "auto_cancel", "start_in", "allow_failure", "needs"];
        const JOB_WHENS: &[&str] = &["on_success", "on_failure", "manual", "delayed"];
        let (keys, barred): (&[&str], &[&str]) = match owner {
            Owner::Job => (JOB_KEYS, &[]),
            Owner::Workflow => (WORKFLOW_KEYS, JOB_WHENS),
            Owner::Include => (&[], JOB_WHENS),
        };
        rule.check_keys("rule", &[&["if", "changes", "exists", "when"], keys].concat())?;
        Ok(Self {
            written: rule.clone(),
            condition: rule.read("if", |condition| request.expression(condition))?,
            changes: rule.read("changes", |changes| Changes::parse(changes, request))?,
            exists: rule.read("exists", |exists| Exists::parse(exists, request))?,
            when: match owner {
                Owner::Job => settings::when(rule, barred)?,
                Owner::Workflow | Owner::Include => settings::when_word(rule, barred)?,
            },
            allow_failure: rule.flag("allow_failure")?,
            interruptible: rule.flag("interruptible")?,
            variables: variables::parse(rule, variables::KEYS)?,
            needs: rule.read("needs", |needs| Needs::parse(needs, request.budget))?,
            auto_cancel: AutoCancel::parse(rule)?,
        })
    }

    /// Makes `exists` look in the repository of the file that has the include.
    pub fn look_in(&mut self, home: Option<&Rc<Repository>>) {
        if let Some(exists) = &mut self.exists {
            exists.home = home.cloned();
        }
    }

    fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        Ok(self
            .condition
            .as_ref()
            .map_or(Ok(true), |condition| condition.holds(variables, request))?
            && self
                .changes
                .as_ref()
                .map_or(Ok(true), |changes| changes.holds(variables, request))?
            && self.exists.as_ref().map_or(Ok(true), |exists| exists.holds(variables, request))?)
    }
}
