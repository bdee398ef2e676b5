//! One job of a file, read and checked.

use std::rc::Rc;

use super::condition::Condition;
use super::document;
use super::expression::{self, Mentions, Value};
use super::field::{self, Field};
use super::library::Uses;
use super::reader::{Reader, about, locate};
use super::shape::{self, Shape};
use super::{limits, placement};
use crate::error::{Position, Result, quote};
use crate::yaml::{Content, Node};

const KEYS: &[&str] = &[
    "name",
    "needs",
    "if",
    "strategy",
    "runs-on",
    "timeout-minutes",
    "cancel-timeout-minutes",
    "continue-on-error",
    "environment",
    "concurrency",
    "permissions",
    "cache-mode",
    "env",
    "defaults",
    "container",
    "services",
    "snapshot",
    "outputs",
    "steps",
];
const CALLER_KEYS: &[&str] = &[
    "name",
    "needs",
    "if",
    "strategy",
    "uses",
    "with",
    "secrets",
    "concurrency",
    "permissions",
    "cache-mode",
];

pub struct Job {
    pub id: Rc<str>,
    pub node: Node,
    /// The ids as written.
    pub needs: Vec<(Rc<str>, Position)>,
    pub condition: Condition,
    pub strategy: Option<Field>,
    pub name: Option<Field>,
    pub runs_on: Option<Field>,
    pub timeout: Option<Field>,
    pub cancel_timeout: Option<Field>,
    pub continue_on_error: Option<Field>,
    pub environment: Option<Field>,
    pub concurrency: Option<Field>,
    pub uses: Option<Uses>,
    pub with: Vec<Argument>,
}

/// An entry of `with`.
pub struct Argument {
    pub name: Rc<str>,
    pub at: Position,
    pub value: Field,
}

impl Job {
    /// `at` is where its id is, and `file` the called file that it is in.
    pub fn read(
        id: &str,
        at: Position,
        node: &Node,
        file: Option<&str>,
        reader: &mut Reader,
    ) -> Result<Self> {
        reader.job = Some(id.into());
        if !expression::is_name(id) || id.starts_with("__") || id.len() > limits::JOB_ID_CHARS {
            let rule = format!(
                "up to {} letters, digits, - and _, starting with a letter or a single _",
                limits::JOB_ID_CHARS
            );
            reader.report(at, format!("{} is not a valid job id; expected {rule}", quote(id)))?;
        }
        let uses = document::get(node, "uses");
        match uses {
            Some(_) => reader.keywords(node, "a job with uses", CALLER_KEYS)?,
            None => reader.keywords(node, "a job", KEYS)?,
        }
        if matches!(node.content, Content::Mapping(_))
            && uses.or(document::get(node, "runs-on")).is_none()
        {
            reader.report(at, "the key \"runs-on\" is missing; a job needs it, or \"uses\"")?;
        }
        let per_leg =
            |key, shape, reader: &mut Reader| Field::read_in(node, key, shape, field::LEG, reader);
        let job = Self {
            id: id.into(),
            node: node.clone(),
            needs: needs(node, reader)?,
            condition: condition(node, reader)?,
            strategy: Field::read_in(node, "strategy", &shape::STRATEGY, field::JOB, reader)?,
            name: per_leg("name", &Shape::Text, reader)?,
            runs_on: per_leg("runs-on", &shape::RUNS_ON, reader)?,
            timeout: per_leg("timeout-minutes", &Shape::Number, reader)?,
            cancel_timeout: per_leg("cancel-timeout-minutes", &Shape::Number, reader)?,
            continue_on_error: per_leg("continue-on-error", &Shape::Bool, reader)?,
            environment: per_leg("environment", &shape::ENVIRONMENT, reader)?,
            concurrency: per_leg("concurrency", &shape::CONCURRENCY, reader)?,
            uses: uses.map(|uses| Uses::read(uses, file, reader)).transpose()?.flatten(),
            with: arguments(node, reader)?,
        };
        check_constant(job.runs_on.as_ref(), placement::labels, reader)?;
        check_constant(job.environment.as_ref(), placement::environment, reader)?;
        check_constant(job.concurrency.as_ref(), placement::concurrency, reader)?;
        reader.job = None;
        Ok(job)
    }

    /// Whether the expressions of `strategy`, or of a key that each leg evaluates, pass the test.
    pub fn mentions(&self, test: fn(&Mentions) -> bool) -> bool {
        let Self {
            strategy,
            name,
            runs_on,
            timeout,
            cancel_timeout,
            continue_on_error,
            environment,
            concurrency,
            ..
        } = self;
        let fields = [
            strategy,
            name,
            runs_on,
            timeout,
            cancel_timeout,
            continue_on_error,
            environment,
            concurrency,
        ];
        fields
            .into_iter()
            .flatten()
            .chain(self.with.iter().map(|argument| &argument.value))
            .any(|field| test(&field.mentions))
    }

    /// Its `name` unevaluated, or its id.
    pub fn plain_name(&self) -> String {
        let constant = self.name.as_ref().and_then(Field::constant).cloned();
        let name = constant
            .or_else(|| document::scalar(document::get(&self.node, "name")?))
            .unwrap_or_default();
        Some(name.text().into_owned())
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| self.id.to_string())
    }
}

/// Converts a value that has no expression at once, so that a mistake in it refuses the submission.
pub fn check_constant<T>(
    field: Option<&Field>,
    convert: fn(&Value) -> Result<T>,
    reader: &mut Reader,
) -> Result<()> {
    match field.filter(|field| field.constant().is_some()) {
        Some(field) => reader.keep(field.evaluate(&[], reader.budget, convert)).map(drop),
        None => Ok(()),
    }
}

fn needs(job: &Node, reader: &mut Reader) -> Result<Vec<(Rc<str>, Position)>> {
    let mut needs = Vec::new();
    for need in document::get(job, "needs").map(document::one_or_many).unwrap_or_default() {
        needs.extend(reader.literal(need, "needs")?.map(|id| (id, need.at)));
    }
    Ok(needs)
}

fn condition(job: &Node, reader: &mut Reader) -> Result<Condition> {
    let Some(node) = document::get(job, "if") else { return Ok(Condition::default()) };
    let Some(text) = document::scalar(node) else {
        return reader
            .report(node.at, format!("if is {}; expected an expression", document::describe(node)))
            .map(|()| Condition::default());
    };
    let parsed = Condition::parse(&text.text(), reader.grammar(field::JOB), reader.budget);
    Ok(reader
        .require(parsed.map_err(|error| locate(about("if", error), node.at)))?
        .unwrap_or_default())
}

fn arguments(job: &Node, reader: &mut Reader) -> Result<Vec<Argument>> {
    let Some(with) = document::get(job, "with") else { return Ok(Vec::new()) };
    let mut arguments = Vec::new();
    for (key, value) in reader.mapping(with, "with")? {
        if let Some(name) = reader.literal(key, "an input's name")? {
            let value = Field::read(
                &format!("the input {}", quote(&name)),
                value,
                &Shape::Text,
                field::LEG,
                reader,
            )?;
            arguments.push(Argument { name, at: key.at, value });
        }
    }
    Ok(arguments)
}
