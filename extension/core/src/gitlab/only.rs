//! `only` and `except`, the older way to say which jobs exist.

use std::rc::Rc;

use super::expression::Expression;
use super::path_rules::Changes;
use super::request::Request;
use super::value::Value;
use super::variables::Layers;
use crate::error::Result;

/// A job's `only` and `except`.
pub struct Filter {
    only: Vec<Condition>,
    except: Vec<Condition>,
}

/// One key, which holds when any of its items does.
enum Condition {
    /// Whether a ref matches. That is the same for every job of a definition, so it is decided once.
    Refs(bool),
    Variables(Vec<Rc<Expression>>),
    Changes(Changes),
}

impl Filter {
    /// `ruled` says that the job or the workflow has rules. Then `only` has no default.
    pub fn parse(job: &Value, ruled: bool, request: &Request) -> Result<Self> {
        let read = |key| job.read(key, |policy| conditions(policy, key, request));
        let written = read("only")?;
        let takes_default = written
            .as_ref()
            .map_or(!ruled, |only| !only.iter().any(|key| matches!(key, Condition::Refs(_))));
        let mut only = written.unwrap_or_default();
        if takes_default {
            only.push(Condition::Refs(ref_kind(request).is_some()));
        }
        Ok(Self { only, except: read("except")?.unwrap_or_default() })
    }

    pub fn admits(&self, variables: &Layers, request: &Request) -> Result<bool> {
        for (conditions, wanted) in [(&self.only, true), (&self.except, false)] {
            for condition in conditions {
                if condition.holds(variables, request)? != wanted {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

impl Condition {
    fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        match self {
            Self::Refs(holds) => Ok(*holds),
            Self::Changes(changes) => changes.holds(variables, request),
            Self::Variables(all) => all.iter().try_fold(false, |any, expression| {
                Ok(any || expression.holds(variables, request)?)
            }),
        }
    }
}

fn conditions(policy: &Value, what: &str, request: &Request) -> Result<Vec<Condition>> {
    let refs = |refs: &Value| {
        let any = refs
            .texts(what)?
            .iter()
            .try_fold(false, |any, item| Ok(ref_holds(item, request)? || any));
        any.map(Condition::Refs).map_err(|error| refs.origin.locate(error))
    };
    if policy.as_list().is_some() {
        return Ok(vec![refs(policy)?]);
    }
    if policy.as_map().is_none() {
        return Err(policy.error(format!(
            "{what} has to be either an array of conditions or a hash; found {}",
            policy.describe()
        )));
    }
    policy.check_keys(what, &["refs", "variables", "changes"])?;
    let expressions =
        |all: &Value| all.one_or_many().iter().map(|one| request.expression(one)).collect();
    let variables = policy.read("variables", expressions)?.map(Condition::Variables);
    let changes =
        policy.read("changes", |changes| Changes::parse(changes, request))?.map(Condition::Changes);
    Ok([policy.read("refs", refs)?, variables, changes].into_iter().flatten().collect())
}

/// `None` in a merge request pipeline, and in its children.
fn ref_kind(request: &Request) -> Option<&'static str> {
    match request.variable("CI_COMMIT_TAG") {
        Some(_) => Some("tags"),
        None => (!request.is_for_merge_request()).then_some("branches"),
    }
}

fn ref_holds(item: &str, request: &Request) -> Result<bool> {
    let (word, project) =
        item.split_once('@').map_or((item, None), |(word, project)| (word, Some(project)));
    let source = request.source().trim_end_matches("_event");
    let plural = if source == "push" { "es" } else { "s" };
    let names_source =
        word.strip_prefix(source).is_some_and(|ending| ending.is_empty() || ending == plural);
    let name = request.variable("CI_COMMIT_REF_NAME").unwrap_or_default();
    let names_ref = match request.patterns.slashed(word)? {
        Some(pattern) => pattern.finds(name, request.budget)?,
        None => word == name,
    };
    let in_project = project.is_none() || project == request.variable("CI_PROJECT_PATH");
    Ok(in_project
        && (names_source || ref_kind(request).is_some_and(|kind| kind == word || names_ref)))
}
