//! Turns checked workflows into the engine's nodes and legs.

use std::cell::Cell;

use super::expression::Value;
use super::field::Field;
use super::frame::Frame;
use super::job::Job;
use super::library::Library;
use super::matrix::Combination;
use super::needs::Links;
use super::settings::Settings;
use super::strategy::Strategy;
use super::workflow::Workflow;
use super::{limits, placement, texts};
use crate::budget::{self, Budget};
use crate::error::{Error, Result};
use crate::plan::{Definitions, Leg, Legs, Node, Scope};
use crate::stored;
use crate::stored::github::LegData;
use crate::stored::{Allow, Policy, Start};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Store,
    List(Definitions),
    /// Like `List`, for a context that describes no event.
    ListWithoutEvent(Definitions),
}

impl Purpose {
    /// A group or a run's name, unless it is not to be evaluated. These are made from the event, and
    /// a list does not show them, so a missing event must not look like a mistake in the file.
    pub fn of_event(self, field: &Option<Field>) -> Option<&Field> {
        field.as_ref().filter(|_| !matches!(self, Self::ListWithoutEvent(_)))
    }

    fn wants_definitions(self) -> bool {
        !matches!(self, Self::List(Definitions::Omit) | Self::ListWithoutEvent(Definitions::Omit))
    }
}

pub struct Planner<'a> {
    settings: &'a Settings,
    library: &'a Library,
    purpose: Purpose,
    budget: &'a Budget,
    legs_made: Cell<usize>,
}

#[derive(Clone, Copy)]
struct JobInFrame<'a> {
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
        for (index, (job, links)) in workflow.jobs.iter().zip(&workflow.links).enumerate() {
            scope.nodes.push(self.node(job, index, links, frame)?);
            if self.purpose.wants_definitions() {
                scope.definitions.push(texts::write_definition(
                    job,
                    links.needs.len(),
                    self.budget,
                )?);
            }
        }
        if self.purpose == Purpose::Store {
            scope.data = texts::write_scope(workflow, frame, self.budget)?;
        }
        Ok(scope)
    }

    fn node(&self, job: &Job, index: usize, links: &Links, frame: &Frame) -> Result<Node> {
        let key = format!("{}{}", frame.key_prefix, job.id);
        self.budget.build(
            size_of::<Node>()
                + key.len()
                + 2 * size_of::<usize>() * (links.needs.len() + links.watched.len()),
        )?;
        let late = job.mentions(|mentions| mentions.needs || mentions.run_attempt);
        let framed = JobInFrame { job, frame, needs_known: false };
        let legs = if job.strategy.as_ref().is_some_and(|strategy| strategy.mentions.needs) {
            self.stand_in(framed, None)?
        } else {
            self.legs_at(framed, Value::object([]))?
        };
        Ok(Node {
            key,
            definition: Some(index),
            waits_for: links.needs.clone(),
            reads: [links.needs.as_slice(), &links.watched].concat(),
            skips_early: false,
            outlives_cancel: job.condition.mentions.status,
            late,
            legs,
            seconds_after: None,
        })
    }

    /// The legs of a job whose needs have ended.
    pub fn legs(&self, job: &Job, frame: &Frame, needs: Value) -> Result<Legs> {
        self.legs_at(JobInFrame { job, frame, needs_known: true }, needs)
    }

    fn legs_at(&self, framed: JobInFrame, needs: Value) -> Result<Legs> {
        let mut contexts = self.settings.contexts(&framed.frame.inputs, needs);
        let strategy =
            match Strategy::evaluate(framed.job.strategy.as_ref(), &contexts, self.budget) {
                Ok(strategy) => strategy,
                Err(error) => return self.stand_in(framed, Some(self.job_error(framed, error)?)),
            };
        self.count(strategy.combinations.len())?;
        let (of_job, mut legs) = (contexts.len(), Vec::with_capacity(strategy.combinations.len()));
        for (index, combination) in (0..).zip(&strategy.combinations) {
            let data = strategy.leg(index);
            contexts.truncate(of_job);
            contexts.extend([
                data.context(!combination.values.is_scalar()),
                combination.values.clone(),
            ]);
            legs.push(self.leg(framed, data, combination, &contexts)?);
        }
        let first = strategy.leg(0);
        Ok(Legs { max_parallel: first.cap(), fail_fast: first.fails_fast(), legs })
    }

    /// The one leg of a job that is not expanded: a placeholder, or one that fails with `error`.
    fn stand_in(&self, framed: JobInFrame, error: Option<Error>) -> Result<Legs> {
        self.count(1)?;
        let environment = framed.job.environment.as_ref().and_then(Field::constant);
        let leg = Leg {
            number: 1,
            name: framed.frame.name_prefix.clone() + &framed.job.plain_name(),
            placeholder: error.is_none() || framed.needs_known,
            environment: environment.and_then(|value| placement::environment(value).ok()?),
            error,
            ..Leg::default()
        };
        self.budget.build(leg.name.len() + leg.environment.as_ref().map_or(0, String::len))?;
        Ok(Legs { legs: vec![leg], ..Legs::default() })
    }

    fn leg(
        &self,
        framed: JobInFrame,
        data: LegData,
        combination: &Combination,
        contexts: &[Value],
    ) -> Result<Leg> {
        let mut leg = Leg {
            number: data.index + 1,
            matrix: combination.json(self.budget)?,
            data: stored::write(&data),
            ..Leg::default()
        };
        let (name, named) = match self.name(framed, combination, contexts) {
            Ok(name) => (name, Ok(())),
            Err(error) => (framed.job.plain_name(), Err(error)),
        };
        leg.name = framed.frame.name_prefix.clone() + &name;
        match named
            .and_then(|()| self.configure(&mut leg, framed, contexts))
            .and_then(|()| self.enter(&mut leg, framed, contexts))
        {
            Ok(call) => {
                leg.scope =
                    call.map(|(workflow, frame)| self.scope(workflow, &frame)).transpose()?
            }
            Err(error) => {
                (leg.error, leg.policy) = (Some(self.job_error(framed, error)?), Policy::default())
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

    fn name(
        &self,
        framed: JobInFrame,
        combination: &Combination,
        contexts: &[Value],
    ) -> Result<String> {
        let job = framed.job;
        let Some(field) = job.name.as_ref().filter(|field| field.constant().is_none()) else {
            let base = job.plain_name();
            return self.budget.step(base.len() / 16).map(|()| combination.default_name(&base));
        };
        let name = match framed.evaluable(&job.name) {
            Some(_) => field.text(contexts, self.budget)?,
            None if combination.values.is_scalar() => job.plain_name(),
            // The needs are still empty, so this name is provisional, but it tells the legs apart.
            None => field.text(contexts, self.budget).unwrap_or_else(|_| job.plain_name()),
        };
        Ok(if name.is_empty() { combination.default_name(&job.id) } else { name })
    }

    fn configure(&self, leg: &mut Leg, framed: JobInFrame, contexts: &[Value]) -> Result<()> {
        let (job, budget, policy) = (framed.job, self.budget, &mut leg.policy);
        if self.purpose.of_event(&job.concurrency).is_some() {
            let group = framed.value(&job.concurrency, contexts, budget, placement::concurrency)?;
            policy.concurrency.extend(group);
        }
        if job.uses.is_some() {
            policy.outputs_need_success = leg.matrix.is_some();
            return Ok(());
        }
        leg.labels =
            framed.value(&job.runs_on, contexts, budget, placement::labels)?.unwrap_or_default();
        policy.timeout = framed
            .value(&job.timeout, contexts, budget, placement::seconds)?
            .flatten()
            .or(Some(limits::DEFAULT_TIMEOUT_SECONDS));
        policy.timeout_cancels = true;
        policy.cancel_timeout =
            framed.value(&job.cancel_timeout, contexts, budget, placement::seconds)?.flatten();
        let environment =
            framed.value(&job.environment, contexts, budget, placement::environment)?.flatten();
        budget.build(environment.as_ref().map_or(0, String::len))?;
        if environment.as_ref().is_some_and(|name| self.settings.is_protected(name)) {
            policy.start = Start::Approved;
        }
        let key = format!("{}{}", framed.frame.key_prefix, job.id);
        leg.environment.clone_from(&environment);
        (policy.pack, policy.retry) =
            (self.settings.pack(&key, environment), self.settings.retry(&key));
        if framed.value(&job.continue_on_error, contexts, budget, |value| Ok(value.is_truthy()))?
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

    /// If the leg is a caller: binds its inputs, and adds the called file's concurrency group.
    fn enter(
        &self,
        leg: &mut Leg,
        framed: JobInFrame,
        contexts: &[Value],
    ) -> Result<Option<(&'a Workflow, Frame)>> {
        let Some((file, workflow @ Workflow { interface: Some(interface), .. })) =
            self.called(framed.job)
        else {
            return Ok(None);
        };
        if !framed.needs_known && framed.job.mentions(|mentions| mentions.needs) {
            // The inputs are not known yet.
            leg.placeholder = true;
            leg.data.clear();
            return Ok(None);
        }
        let inputs = interface.bind(framed.job, file, contexts, self.budget)?;
        if let Some(field) = self.purpose.of_event(&workflow.concurrency) {
            let group = field.evaluate(
                &self.settings.contexts(&inputs, Value::Null),
                self.budget,
                placement::concurrency,
            );
            leg.policy.concurrency.push(group.map_err(|error| error.in_file(file))?);
        }
        let frame = framed.frame.enter(framed.job, &leg.name, file, inputs);
        self.budget.step(frame.files.iter().map(|file| 8 + file.len() / 16).sum())?;
        Ok(Some((workflow, frame)))
    }

    fn count(&self, legs: usize) -> Result<()> {
        self.legs_made.set(self.legs_made.get() + legs);
        budget::within("jobs in a run", self.legs_made.get(), budget::RUN_JOBS)?;
        self.budget.build(legs * size_of::<Leg>())
    }

    /// What one job fails with. A spent budget is not one job's fault, and stays an error.
    fn job_error(&self, framed: JobInFrame, error: Error) -> Result<Error> {
        let error = error.in_job(&framed.job.id);
        let error = match framed.frame.file() {
            Some(file) => error.in_file(file),
            None => error,
        };
        self.budget
            .step(0)
            .and_then(|()| self.budget.build(error.to_string().len()))
            .map_err(|spent| spent.in_job(&framed.job.id))?;
        Ok(error)
    }
}

impl JobInFrame<'_> {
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
