//! The texts that the engine keeps for this front end.
//!
//! Each is a few lines of compact JSON, which never holds a line break. A claim can so pick out
//! the lines it wants, and splice them into its payload without parsing them.

use std::io;

use serde::{Deserialize, Serialize};

use super::document::{self, Written};
use super::expression::Value;
use super::job::Job;
use super::workflow::Workflow;
use crate::budget::Budget;
use crate::error::{Error, Position, Result};
use crate::stored;
use crate::yaml::{Content, Node};

fn lines<const N: usize>(text: &str) -> Result<[&str; N]> {
    text.splitn(N, '\n')
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| Error::invalid("stored state is damaged: a line is missing"))
}

/// Text that pays for its memory as it grows, since aliases and escapes can make it far larger than its file.
struct Writer<'a> {
    bytes: Vec<u8>,
    budget: &'a Budget,
}

impl<'a> Writer<'a> {
    fn new(budget: &'a Budget) -> Self {
        Self { bytes: Vec::new(), budget }
    }

    fn line(mut self, value: &impl Serialize) -> Result<Self> {
        serde_json::to_writer(&mut self, value).or_else(|_| self.budget.build(0))?;
        self.bytes.push(b'\n');
        Ok(self)
    }

    fn finish(mut self) -> String {
        self.bytes.pop();
        self.bytes.shrink_to_fit();
        String::from_utf8(self.bytes).unwrap_or_default()
    }
}

impl io::Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.budget.build(bytes.len()).map_err(io::Error::other)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A job as written.
pub struct Definition<'a> {
    /// How many of its node's `reads`, from the first, are direct needs.
    pub needs: usize,
    /// A key of its legs reads `github.run_attempt`, and its strategy does not.
    pub varies_by_attempt: bool,
    condition: &'a str,
    /// The line and column of each key's value, `strategy` first.
    positions: &'a str,
    /// A mapping with the key `strategy` alone, or with none.
    strategy: &'a str,
    /// A mapping with all other keys.
    pub body: &'a str,
}

impl<'a> Definition<'a> {
    pub fn write(job: &Job, needs: usize, budget: &Budget) -> Result<String> {
        let condition =
            document::get(&job.node, "if").and_then(document::scalar).unwrap_or_default();
        let part =
            |strategy: bool| document::select(&job.node, |key| (key == "strategy") == strategy);
        let varies_by_attempt = job.uses.is_none()
            && job.mentions(|mentions| mentions.run_attempt)
            && !job.strategy.as_ref().is_some_and(|strategy| strategy.mentions.run_attempt);
        let (strategy, body) = (part(true), part(false));
        let values = document::entries(&strategy).iter().chain(document::entries(&body));
        let positions: Vec<_> = values.map(|(_, value)| (value.at.line, value.at.column)).collect();
        let head =
            Writer::new(budget).line(&(needs, varies_by_attempt))?.line(&condition.text())?;
        Ok(head.line(&positions)?.line(&Written(&strategy))?.line(&Written(&body))?.finish())
    }

    pub fn open(text: &'a str) -> Result<Self> {
        let [facts, condition, positions, strategy, body] = lines(text)?;
        let (needs, varies_by_attempt) = stored::read(facts)?;
        Ok(Self { needs, varies_by_attempt, condition, positions, strategy, body })
    }

    pub fn condition(&self) -> Result<String> {
        stored::read(self.condition)
    }

    pub fn has_strategy(&self) -> bool {
        self.strategy != "{}"
    }

    pub fn restore(&self) -> Result<Node> {
        let (strategy, body) = (document::restore(self.strategy)?, document::restore(self.body)?);
        let entries = document::entries(&strategy).iter().chain(document::entries(&body)).cloned();
        let placed =
            |((key, value), (line, column))| (key, Node { at: Position { line, column }, ..value });
        let entries = entries.zip(stored::read::<Vec<_>>(self.positions)?).map(placed).collect();
        Ok(Node { content: Content::Mapping(entries), ..body })
    }
}

/// Where some jobs stand: in the submitted file, or in one call of another.
#[derive(Clone, Default)]
pub struct Frame {
    pub inputs: Value,
    /// What the keys of its jobs start with.
    pub key_prefix: String,
    pub trail: Trail,
    /// Each calling job's `uses`, `secrets` and `permissions`, outermost first.
    pub callers: Vec<Node>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trail {
    /// What the names of its jobs start with.
    pub name_prefix: String,
    /// The called files that lead here, outermost first.
    pub files: Vec<String>,
}

impl Frame {
    /// The frame of the call that one leg of `job` makes.
    pub fn enter(&self, job: &Job, leg_name: &str, file: &str, inputs: Value) -> Self {
        let caller =
            document::select(&job.node, |key| matches!(key, "uses" | "secrets" | "permissions"));
        Self {
            inputs,
            key_prefix: format!("{}{}/", self.key_prefix, job.id),
            trail: Trail {
                name_prefix: format!("{leg_name} / "),
                files: [self.trail.files.as_slice(), &[file.to_owned()]].concat(),
            },
            callers: [self.callers.as_slice(), &[caller]].concat(),
        }
    }

    pub fn file(&self) -> Option<&str> {
        self.trail.files.last().map(String::as_str)
    }
}

/// A frame, with its file's top-level keys.
pub struct ScopeData<'a> {
    pub workflow: &'a str,
    /// `None` in the submitted file, whose inputs are the context's.
    pub inputs: Option<&'a str>,
    pub callers: &'a str,
    trail: &'a str,
    outputs: &'a str,
}

impl<'a> ScopeData<'a> {
    pub fn write(workflow: &Workflow, frame: &Frame, budget: &Budget) -> Result<String> {
        let carried = document::select(&workflow.root, |key| {
            matches!(key, "name" | "env" | "defaults" | "permissions")
        });
        let inputs = frame.file().map(|_| &frame.inputs);
        let callers: Vec<Written> = frame.callers.iter().map(Written).collect();
        let outputs = workflow.interface.as_ref().and_then(|interface| interface.outputs.as_ref());
        let head = Writer::new(budget).line(&Written(&carried))?.line(&inputs)?.line(&callers)?;
        Ok(head.line(&frame.trail)?.line(&outputs.map(Written))?.finish())
    }

    pub fn open(text: &'a str) -> Result<Self> {
        let [workflow, inputs, callers, trail, outputs] = lines(text)?;
        Ok(Self {
            workflow,
            inputs: Some(inputs).filter(|inputs| *inputs != "null"),
            callers,
            trail,
            outputs,
        })
    }

    /// `submitted` are the context's inputs.
    pub fn inputs(&self, submitted: &Value) -> Result<Value> {
        self.inputs.map_or_else(
            || Ok(submitted.clone()),
            |inputs| Ok(Value::from(&stored::read::<serde_json::Value>(inputs)?)),
        )
    }

    pub fn frame(&self, key_prefix: &str, submitted: &Value) -> Result<Frame> {
        Ok(Frame {
            inputs: self.inputs(submitted)?,
            key_prefix: key_prefix.to_owned(),
            trail: stored::read(self.trail)?,
            callers: document::one_or_many(&document::restore(self.callers)?).to_vec(),
        })
    }

    pub fn outputs(&self) -> Result<Option<Node>> {
        (self.outputs != "null").then(|| document::restore(self.outputs)).transpose()
    }
}
