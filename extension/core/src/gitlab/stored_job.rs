//! A job as its run stored it, with each source of its variables kept apart.

use std::rc::Rc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::environment::Environment;
use super::generated::{self, Facts};
use super::late_variables;
use super::variables::{Layers, Submitted, from_texts};
use crate::budget::Budget;
use crate::error::Result;
use crate::front_end::Subject;
use crate::stored;
use crate::stored::gitlab::{Definition, LegData, ScopeData, Variables};

pub struct StoredJob<'a> {
    pub definition: Definition<'a>,
    pub scope: ScopeData<'a>,
    pub leg: LegData,
    submitted: &'a Submitted,
    generated: Variables,
    matrix: Option<Variables>,
    dotenv: Variables,
}

impl<'a> StoredJob<'a> {
    pub fn read(
        submitted: &'a Submitted,
        node: Subject<'a>,
        leg: &str,
        matrix: Option<&str>,
    ) -> Result<Self> {
        let matrix: Option<IndexMap<Rc<str>, Rc<str>>> = matrix.map(stored::read).transpose()?;
        let mut job = Self {
            definition: Definition::read(node.definition)?,
            scope: ScopeData::read(node.scope)?,
            leg: stored::read(leg)?,
            submitted,
            generated: Variables::new(),
            matrix: matrix.map(from_texts),
            dotenv: late_variables::dotenv(node.inherited)?,
        };
        job.generated = job.generate()?;
        generated::add_for_runner(&mut job.generated, node.labels);
        Ok(job)
    }

    pub fn layers(&self) -> Layers<'_> {
        Layers {
            generated: Some(&self.generated),
            global: Some(&self.scope.variables),
            inherit: Some(&self.definition.inherit),
            job: Some(&self.definition.variables),
            matrix: self.matrix.as_ref(),
            rule: Some(&self.definition.rule_variables),
            dotenv: Some(&self.dotenv),
            played: Some(&self.leg.played),
            ..Layers::of(self.submitted)
        }
    }

    /// Repeats what the submission worked out, so one budget has already covered all the run's jobs.
    fn generate(&self) -> Result<Variables> {
        let Definition { stage, when, environment: name, body, .. } = &self.definition;
        let settings = name.as_ref().map(|_| environment_settings(body)).transpose()?;
        let [action, tier, url] = settings.unwrap_or_default();
        let environment = name.as_deref().map(|name| Environment {
            name,
            action: action.as_deref(),
            tier: tier.as_deref(),
            url: url.as_deref(),
        });
        let facts = Facts { identity: &self.leg.identity, stage, when: *when, environment };
        facts.variables(Layers { dotenv: None, played: None, ..self.layers() }, &Budget::default())
    }
}

/// The action, tier and URL of a job's environment. A value that is no string counts as absent.
fn environment_settings(body: &str) -> Result<[Option<String>; 3]> {
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        environment: Option<&'a RawValue>,
    }
    #[derive(Default, Deserialize)]
    struct Settings<'a> {
        #[serde(borrow)]
        action: Option<&'a RawValue>,
        deployment_tier: Option<&'a RawValue>,
        url: Option<&'a RawValue>,
    }
    let written = stored::read::<Body>(body)?.environment.map(RawValue::get);
    let settings = written.filter(|json| json.starts_with('{')).map(stored::read).transpose()?;
    let Settings { action, deployment_tier, url } = settings.unwrap_or_default();
    Ok([action, deployment_tier, url].map(|value| stored::read(value?.get()).ok()))
}
