//! One workflow file, read and checked.

use std::rc::Rc;

use super::field::{self, Field};
use super::interface::Interface;
use super::job::{self, Job};
use super::needs::{self, Links};
use super::reader::Reader;
use super::shape::{self, Shape};
use super::{document, placement};
use crate::error::Result;
use crate::yaml::{Content, Node};

const KEYS: &[&str] = &[
    "name",
    "description",
    "run-name",
    "on",
    "env",
    "defaults",
    "permissions",
    "cache-mode",
    "concurrency",
    "jobs",
];

pub struct Workflow {
    pub root: Node,
    pub name: Option<Rc<str>>,
    pub run_name: Option<Field>,
    pub concurrency: Option<Field>,
    /// `None` unless it lists `workflow_call`.
    pub interface: Option<Interface>,
    pub jobs: Vec<Job>,
    /// One for each job.
    pub links: Vec<Links>,
}

impl Workflow {
    /// `file` is its name in the context's `files`, if it is called.
    pub fn read(text: &str, file: Option<&str>, reader: &mut Reader) -> Result<Self> {
        let root = document::read(text, reader)?;
        reader.keywords(&root, "the workflow", KEYS)?;
        let concurrency =
            Field::read_in(&root, "concurrency", &shape::CONCURRENCY, field::WORKFLOW, reader)?;
        job::check_constant(concurrency.as_ref(), placement::concurrency, reader)?;
        let jobs = jobs(&root, file, reader)?;
        Ok(Self {
            name: document::get(&root, "name")
                .map(|name| reader.literal(name, "the workflow's name"))
                .transpose()?
                .flatten(),
            run_name: Field::read_in(&root, "run-name", &Shape::Text, field::WORKFLOW, reader)?,
            concurrency,
            interface: Interface::read(&root, reader)?,
            links: needs::link(&jobs, reader)?,
            jobs,
            root,
        })
    }

    /// Whether a key that planning evaluates reads the run's id or number.
    pub fn reads_run_numbers(&self) -> bool {
        let defaults = self.interface.iter().flat_map(Interface::defaults);
        let mut fields = self.run_name.iter().chain(&self.concurrency).chain(defaults);
        fields.any(|field| field.mentions.run_numbers)
            || self.jobs.iter().any(|job| job.mentions(|mentions| mentions.run_numbers))
    }
}

fn jobs(root: &Node, file: Option<&str>, reader: &mut Reader) -> Result<Vec<Job>> {
    let node = document::get(root, "jobs");
    let entries = node.map(|node| reader.mapping(node, "jobs")).transpose()?.unwrap_or_default();
    let blamed = node.unwrap_or(root);
    if entries.is_empty() && matches!(blamed.content, Content::Mapping(_)) {
        reader
            .report(blamed.at, "the workflow has no jobs; expected at least one under \"jobs\"")?;
    }
    reader.budget.build(entries.len() * size_of::<Job>())?;
    entries
        .iter()
        .map(|(id, job)| Job::read(&document::key(id), id.at, job, file, reader))
        .collect()
}
