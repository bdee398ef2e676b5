//! Turns checked workflows into the engine's nodes and legs.

use std::cell::Cell;

use super::expression::Value;
use super::field::Field;
use super::job::Job;
use super::library::Library;
use super::matrix::Combination;
use super::needs::Links;
use super::settings::Settings;
use super::stored::{Definition, Frame, ScopeData};
use super::strategy::{Place, Strategy};
use super::workflow::Workflow;
use super::{limits, placement};
use crate::budget::{self, Budget};
use crate::error::{Error, Result};
use crate::plan::{Leg, Legs, Node, Scope};
use crate::stored::{Allow, Policy, Start};
use crate::submission::to_json;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Store,
    /// Definitions are left out.
    List,
}

pub struct Planner<'a> {
    settings: &'a Settings,
    library: &'a Library,
    purpose: Purpose,
    budget: &'a Budget,
    legs_made: Cell<usize>,
}

/// One job in one frame.
#[derive(Clone, Copy)]
struct Site<'a> {
    job: &'a Job,
    frame: &'a Frame,
    /// Its needs have ended, so the keys that read them can be evaluated.
    needs_known: bool,
}

impl<'a> Planner<'a> {
    pub fn new(
        settings: &'a Settings,
        library: &'a Library,
        purpose: Purpose,
        budget: &'a Budget,
    ) -> Self {
        Self { settings, library, purpose, budget, legs_made: Cell::new(0) }
    }

    pub fn scope(&self, workflow: &Workflow, frame: &Frame) -> Result<Scope> {
        let mut scope = Scope::default();
        for (place, (job, links)) in workflow.jobs.iter().zip(&workflow.links).enumerate() {
            scope.nodes.push(self.node(job, place, links, frame)?);
            if self.purpose == Purpose::Store {
                scope.definitions.push(Definition::write(job, links.needs.len(), self.budget)?);
            }
        }
        if self.purpose == Purpose::Store {
            scope.data = ScopeData::write(workflow, frame, self.budget)?;
        }
        Ok(scope)
    }

    fn node(&self, job: &Job, place: usize, links: &Links, frame: &Frame) -> Result<Node> {
        let key = format!("{}{}", frame.key_prefix, job.id);
        self.budget.build(
            size_of::<Node>()
                + key.len()
                + 2 * size_of::<usize>() * (links.needs.len() + links.watched.len()),
        )?;
        let late = job.mentions(|mentions| mentions.needs || mentions.run_attempt);
        let site = Site { job, frame, needs_known: false };
        let legs = if job.strategy.as_ref().is_some_and(|strategy| strategy.mentions.needs) {
            self.stand_in(site, None)?
        } else {
            self.legs_at(site, Value::object([]))?
        };
        Ok(Node {
            key,
            definition: Some(place),
            waits_for: links.needs.clone(),
            reads: [links.needs.as_slice(), &links.watched].concat(),
            skips_early: false,
            outlives_cancel: job.condition.mentions.status,
            late,
            legs,
        })
    }

    /// The legs of a job whose needs have ended.
    pub fn legs(&self, job: &Job, frame: &Frame, needs: Value) -> Result<Legs> {
        self.legs_at(Site { job, frame, needs_known: true }, needs)
    }

    fn legs_at(&self, site: Site, needs: Value) -> Result<Legs> {
        let mut contexts = self.settings.contexts(&site.frame.inputs, needs);
        let strategy = match Strategy::evaluate(site.job.strategy.as_ref(), &contexts, self.budget)
        {
            Ok(strategy) => strategy,
            Err(error) => return self.stand_in(site, Some(self.job_error(site, error)?)),
        };
        self.count(strategy.combinations.len())?;
        let (shared, mut legs) = (contexts.len(), Vec::with_capacity(strategy.combinations.len()));
        for (place, combination) in strategy.legs() {
            contexts.truncate(shared);
            contexts.extend([
                place.context(!combination.values.is_scalar()),
                combination.values.clone(),
            ]);
            legs.push(self.leg(site, place, combination, &contexts)?);
        }
        Ok(Legs {
            max_parallel: strategy.pacing.max_parallel(),
            fail_fast: strategy.pacing.fail_fast(),
            legs,
        })
    }

    /// The one leg of a job that is not expanded: a placeholder, or one that fails with `error`.
    fn stand_in(&self, site: Site, error: Option<Error>) -> Result<Legs> {
        self.count(1)?;
        let leg = Leg {
            number: 1,
            name: site.frame.trail.name_prefix.clone() + &site.job.plain_name(),
            error,
            ..Leg::default()
        };
        self.budget.build(leg.name.len())?;
        Ok(Legs { legs: vec![leg], ..Legs::default() })
    }

    fn leg(
        &self,
        site: Site,
        place: Place,
        combination: &Combination,
        contexts: &[Value],
    ) -> Result<Leg> {
        let mut leg = Leg {
            number: place.0 + 1,
            matrix: combination.json(self.budget)?,
            data: to_json(&place),
            ..Leg::default()
        };
        let (name, named) = match self.name(site, combination, contexts) {
            Ok(name) => (name, Ok(())),
            Err(error) => (site.job.plain_name(), Err(error)),
        };
        leg.name = site.frame.trail.name_prefix.clone() + &name;
        match named
            .and_then(|()| self.configure(&mut leg, site, contexts))
            .and_then(|()| self.enter(&mut leg, site, contexts))
        {
            Ok(call) => {
                leg.scope =
                    call.map(|(workflow, frame)| self.scope(workflow, &frame)).transpose()?
            }
            Err(error) => {
                (leg.error, leg.policy) = (Some(self.job_error(site, error)?), Policy::default())
            }
        }
        let texts = leg
            .labels
            .iter()
            .chain([&leg.name])
            .chain(leg.policy.concurrency.iter().map(|concurrency| &concurrency.group));
        self.budget.build(texts.map(|text| size_of::<String>() + text.len()).sum())?;
        Ok(leg)
    }

    fn name(&self, site: Site, combination: &Combination, contexts: &[Value]) -> Result<String> {
        let job = site.job;
        let Some(field) = job.name.as_ref().filter(|field| field.constant().is_none()) else {
            let base = job.plain_name();
            return self.budget.step(base.len() / 16).map(|()| combination.default_name(&base));
        };
        let name = match site.evaluable(&job.name) {
            Some(_) => field.text(contexts, self.budget)?,
            None if combination.values.is_scalar() => job.plain_name(),
            // A guess, but one that tells the legs apart.
            None => field.text(contexts, self.budget).unwrap_or_else(|_| job.plain_name()),
        };
        Ok(if name.is_empty() { combination.default_name(&job.id) } else { name })
    }

    fn configure(&self, leg: &mut Leg, site: Site, contexts: &[Value]) -> Result<()> {
        let (job, budget, policy) = (site.job, self.budget, &mut leg.policy);
        policy.concurrency.extend(site.value(
            &job.concurrency,
            contexts,
            budget,
            placement::concurrency,
        )?);
        if job.uses.is_some() {
            policy.outputs_need_success = leg.matrix.is_some();
            return Ok(());
        }
        leg.labels =
            site.value(&job.runs_on, contexts, budget, placement::labels)?.unwrap_or_default();
        policy.timeout = site
            .value(&job.timeout, contexts, budget, placement::seconds)?
            .flatten()
            .or(Some(limits::DEFAULT_TIMEOUT_SECONDS));
        policy.timeout_cancels = true;
        policy.cancel_timeout =
            site.value(&job.cancel_timeout, contexts, budget, placement::seconds)?.flatten();
        let environment =
            site.value(&job.environment, contexts, budget, placement::environment)?.flatten();
        budget.build(environment.as_ref().map_or(0, String::len))?;
        if environment.as_ref().is_some_and(|name| self.settings.is_protected(name)) {
            policy.start = Start::Approved;
        }
        policy.pack =
            self.settings.pack(&format!("{}{}", site.frame.key_prefix, job.id), environment);
        if site.value(&job.continue_on_error, contexts, budget, |value| Ok(value.is_truthy()))?
            == Some(true)
        {
            policy.allow = Allow::Failure;
        }
        Ok(())
    }

    fn called<'j>(&self, job: &'j Job) -> Option<(&'j str, &'a Workflow)> {
        let file = &job.uses.as_ref()?.file;
        Some((file, self.library.get(file)?))
    }

    /// If the leg is a call: binds its inputs, and adds the called file's concurrency group.
    fn enter(
        &self,
        leg: &mut Leg,
        site: Site,
        contexts: &[Value],
    ) -> Result<Option<(&'a Workflow, Frame)>> {
        let Some((file, workflow @ Workflow { interface: Some(interface), .. })) =
            self.called(site.job)
        else {
            return Ok(None);
        };
        if !site.needs_known && site.job.mentions(|mentions| mentions.needs) {
            // The call cannot be made yet, so the leg is its placeholder.
            leg.data.clear();
            return Ok(None);
        }
        let inputs = interface.bind(site.job, file, contexts, self.budget)?;
        if let Some(field) = &workflow.concurrency {
            let group = field.evaluate(
                &self.settings.contexts(&inputs, Value::Null),
                self.budget,
                placement::concurrency,
            );
            leg.policy.concurrency.push(group.map_err(|error| error.in_file(file))?);
        }
        let frame = site.frame.enter(site.job, &leg.name, file, inputs);
        self.budget.step(frame.trail.files.iter().map(|file| 8 + file.len() / 16).sum())?;
        Ok(Some((workflow, frame)))
    }

    fn count(&self, legs: usize) -> Result<()> {
        self.legs_made.set(self.legs_made.get() + legs);
        budget::within("jobs in a run", self.legs_made.get(), budget::RUN_JOBS)?;
        self.budget.build(legs * size_of::<Leg>())
    }

    /// What one job fails with. A spent budget is not one job's fault, and stays an error.
    fn job_error(&self, site: Site, error: Error) -> Result<Error> {
        let error = error.in_job(&site.job.id);
        let error = match site.frame.file() {
            Some(file) => error.in_file(file),
            None => error,
        };
        self.budget
            .step(0)
            .and_then(|()| self.budget.build(error.to_string().len()))
            .map_err(|spent| spent.in_job(&site.job.id))?;
        Ok(error)
    }
}

impl Site<'_> {
    fn evaluable<'f>(&self, field: &'f Option<Field>) -> Option<&'f Field> {
        field.as_ref().filter(|field| self.needs_known || !field.mentions.needs)
    }

    fn value<T>(
        &self,
        field: &Option<Field>,
        contexts: &[Value],
        budget: &Budget,
        convert: fn(&Value) -> Result<T>,
    ) -> Result<Option<T>> {
        self.evaluable(field).map(|field| field.evaluate(contexts, budget, convert)).transpose()
    }
}

/// Only a leg that was never expanded has no place in a strategy.
pub fn is_placeholder(leg: &Leg) -> bool {
    leg.data.is_empty() && leg.error.is_none()
}
