//! Turns jobs and frames into the texts that a run stores, and back.

use std::io;

use serde::Serialize;
use serde_json::value::RawValue;

use super::document::{self, Written};
use super::expression::Value;
use super::frame::Frame;
use super::job::Job;
use super::workflow::Workflow;
use crate::budget::Budget;
use crate::error::{Error, Position, Result};
use crate::stored;
use crate::stored::github::{Definition, ScopeData};
use crate::yaml::{Content, Node};

/// `needs` is the number of its direct needs.
pub fn write_definition(job: &Job, needs: usize, budget: &Budget) -> Result<String> {
    let mut meter = Meter { budget, paid: 0 };
    let strategy = document::get(&job.node, "strategy");
    let body = document::select(&job.node, |key| key != "strategy");
    let values =
        strategy.into_iter().chain(document::entries(&body).iter().map(|(_, value)| value));
    let condition = document::get(&job.node, "if").and_then(document::scalar).unwrap_or_default();
    let text = Definition {
        needs,
        varies_by_attempt: job.uses.is_none()
            && job.mentions(|mentions| mentions.run_attempt)
            && !job.strategy.as_ref().is_some_and(|strategy| strategy.mentions.run_attempt),
        condition: condition.text().into_owned(),
        positions: values.map(|value| (value.at.line, value.at.column)).collect(),
        strategy: strategy.map(|node| meter.raw(&Written(node))).transpose()?.as_deref(),
        body: &meter.json(&Written(&body))?,
    }
    .write();
    meter.finish(text)
}

/// The job's mapping. Only the values of its own keys have positions.
pub fn restore_job(definition: &Definition) -> Result<Node> {
    let body = document::restore(definition.body)?;
    let Content::Mapping(entries) = &body.content else {
        return Err(Error::damaged("a job's definition is not an object"));
    };
    let strategy = definition.strategy.map(|strategy| document::restore(strategy.get()));
    let strategy =
        strategy.transpose()?.map(|value| (document::from_json(&"strategy".into()), value));
    let mut positions =
        definition.positions.iter().map(|&(line, column)| Position { line, column });
    let entries = strategy.into_iter().chain(entries.iter().cloned());
    let entries = entries
        .map(|(key, value)| (key, Node { at: positions.next().unwrap_or_default(), ..value }));
    Ok(Node { content: Content::Mapping(entries.collect()), ..body })
}

pub fn write_scope(workflow: &Workflow, frame: &Frame, budget: &Budget) -> Result<String> {
    let mut meter = Meter { budget, paid: 0 };
    let for_runners = document::select(&workflow.root, |key| {
        matches!(key, "name" | "env" | "defaults" | "permissions" | "cache-mode")
    });
    let outputs = workflow.interface.as_ref().and_then(|interface| interface.outputs.as_ref());
    let callers = frame.callers.iter().map(|caller| meter.raw(&Written(caller)));
    let callers = callers.collect::<Result<Vec<_>>>()?;
    let text = stored::write(&ScopeData {
        workflow: Some(&meter.raw(&Written(&for_runners))?),
        inputs: frame.file().map(|_| meter.raw(&frame.inputs)).transpose()?.as_deref(),
        callers: callers.iter().map(Box::as_ref).collect(),
        name_prefix: frame.name_prefix.clone(),
        files: frame.files.clone(),
        outputs: outputs.map(|node| meter.raw(&Written(node))).transpose()?.as_deref(),
    });
    meter.finish(text)
}

/// `submitted` are the context's inputs.
pub fn restore_inputs(scope: &ScopeData, submitted: &Value) -> Result<Value> {
    match scope.inputs {
        Some(inputs) => Ok(Value::from(&stored::read::<serde_json::Value>(inputs.get())?)),
        None => Ok(submitted.clone()),
    }
}

pub fn restore_frame(scope: ScopeData, key_prefix: &str, submitted: &Value) -> Result<Frame> {
    let callers = scope.callers.iter().map(|caller| document::restore(caller.get()));
    Ok(Frame {
        inputs: restore_inputs(&scope, submitted)?,
        callers: callers.collect::<Result<_>>()?,
        key_prefix: key_prefix.to_owned(),
        name_prefix: scope.name_prefix,
        files: scope.files,
    })
}

/// Charges for the parts of a text while they grow, since aliases and escapes can make them far
/// larger than their file.
struct Meter<'a> {
    budget: &'a Budget,
    paid: usize,
}

impl Meter<'_> {
    fn json(&mut self, value: &impl Serialize) -> Result<String> {
        let mut writer = Writer { bytes: Vec::new(), budget: self.budget };
        serde_json::to_writer(&mut writer, value).or_else(|_| self.budget.build(0))?;
        self.paid += writer.bytes.len();
        Ok(String::from_utf8(writer.bytes).unwrap_or_default())
    }

    fn raw(&mut self, value: &impl Serialize) -> Result<Box<RawValue>> {
        Ok(RawValue::from_string(self.json(value)?).unwrap_or_default())
    }

    /// Charges for what the whole text has besides those parts.
    fn finish(self, mut text: String) -> Result<String> {
        self.budget.build(text.len().saturating_sub(self.paid))?;
        text.shrink_to_fit();
        Ok(text)
    }
}

struct Writer<'a> {
    bytes: Vec<u8>,
    budget: &'a Budget,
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
