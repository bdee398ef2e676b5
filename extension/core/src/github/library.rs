//! Loads the reusable workflows that jobs call, and checks each caller against its file.

use indexmap::IndexMap;

use super::job::Job;
use super::limits::{CALL_LEVELS, CALLED_FILES};
use super::reader::{Reader, locate};
use super::workflow::Workflow;
use crate::budget;
use crate::error::{Position, Result, quote};
use crate::missing::{FileKind, MissingFile};
use crate::submission::Files;
use crate::yaml::Node;

const FOLDER: &str = ".github/workflows/";
const FOLDERS: [&str; 3] = [FOLDER, ".gitea/workflows/", ".forgejo/workflows/"];

pub struct Uses {
    /// The name to look for in the context's `files`.
    pub file: String,
    pub at: Position,
}

impl Uses {
    /// `caller` is the called file that this `uses` is in.
    pub fn read(node: &Node, caller: Option<&str>, reader: &mut Reader) -> Result<Option<Self>> {
        let Some(text) = reader.literal(node, "uses")? else { return Ok(None) };
        let own = text.strip_prefix("./").or(text.strip_prefix("$/"));
        let file = match (
            own.filter(|path| reader.accepted || is_workflow(path)),
            caller.and_then(remote),
        ) {
            // In another repository's file, `./` and `$/` are that repository at that ref.
            (Some(path), Some((repository, reference))) => {
                format!("{repository}/{path}@{reference}")
            }
            (Some(path), None) => path.to_owned(),
            _ if remote(&text).is_some() || reader.accepted => text.to_string(),
            _ => {
                let expected = format!(
                    "./{FOLDER}FILE.yml, the same with $/, or OWNER/REPO/{FOLDER}FILE.yml@REF"
                );
                return reader
                    .report(node.at, format!("uses is {}; expected {expected}", quote(&text)))
                    .map(|()| None);
            }
        };
        reader.budget.build(file.len())?;
        Ok(Some(Self { file, at: node.at }))
    }
}

fn is_workflow(path: &str) -> bool {
    FOLDERS.iter().find_map(|folder| path.strip_prefix(folder)).is_some_and(|name| {
        !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
    })
}

/// The repository and the ref of `owner/repo/path@ref`.
fn remote(name: &str) -> Option<(&str, &str)> {
    let (location, reference) = name.split_once('@')?;
    let (repository, path) = location.split_at_checked(location.match_indices('/').nth(1)?.0)?;
    let is_named = repository.split('/').all(|part| !matches!(part, "" | "." | ".."));
    (is_named && !reference.is_empty() && is_workflow(path.strip_prefix('/')?))
        .then_some((repository, reference))
}

/// The parts of a called file's name.
pub fn missing_file(name: String) -> MissingFile {
    let parts = remote(&name).and_then(|(repository, reference)| {
        let path = name.get(repository.len() + 1..name.len() - reference.len() - 1)?;
        Some((FileKind::Project, Some(repository.into()), Some(reference.into()), path.into()))
    });
    let (kind, project, git_ref, path) =
        parts.unwrap_or_else(|| (FileKind::Local, None, None, name.clone()));
    MissingFile { name, kind, project, git_ref, path }
}

/// What to do when a called file was not supplied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Refuse,
    Note,
}

/// Every file that some jobs call, directly or through others.
pub struct Library {
    entries: IndexMap<String, Entry>,
    missing: Missing,
}

#[derive(Default)]
struct Entry {
    /// `None` if it was not supplied, or is wrong.
    workflow: Option<Workflow>,
    /// Levels of called files below it.
    height: usize,
}

impl Library {
    /// `chain` names the called files that lead to these jobs, outermost first.
    pub fn load(
        jobs: &[Job],
        chain: &[String],
        files: &Files,
        missing: Missing,
        reader: &mut Reader,
    ) -> Result<Self> {
        let mut library = Self { entries: IndexMap::new(), missing };
        library.follow(jobs, &mut chain.to_vec(), files, reader)?;
        Ok(library)
    }

    pub fn get(&self, file: &str) -> Option<&Workflow> {
        self.entries.get(file)?.workflow.as_ref()
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Workflow> {
        self.entries.values().filter_map(|entry| entry.workflow.as_ref())
    }

    pub fn missing(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().filter(|(_, entry)| entry.workflow.is_none()).map(|(name, _)| name)
    }

    /// Returns the levels of called files below these jobs.
    fn follow(
        &mut self,
        jobs: &[Job],
        chain: &mut Vec<String>,
        files: &Files,
        reader: &mut Reader,
    ) -> Result<usize> {
        let mut height = 0;
        for (job, uses) in jobs.iter().filter_map(|job| Some((job, job.uses.as_ref()?))) {
            reader.job = Some(job.id.clone());
            let below = self.call(job, uses, chain, files, reader)?;
            height = height.max(below + 1);
        }
        reader.job = None;
        Ok(height)
    }

    fn call(
        &mut self,
        job: &Job,
        uses: &Uses,
        chain: &mut Vec<String>,
        files: &Files,
        reader: &mut Reader,
    ) -> Result<usize> {
        let file = &uses.file;
        if let Some(from) = chain.iter().position(|caller| caller == file) {
            let names: Vec<String> =
                chain.iter().skip(from).chain([file]).map(|name| quote(name)).collect();
            return reader
                .report_unusable(
                    uses.at,
                    format!("reusable workflows form a loop: {}", names.join(" calls ")),
                )
                .map(|()| 0);
        }
        let is_new = !self.entries.contains_key(file);
        let levels = 1 + chain.len() + 1 + self.entries.get(file).map_or(0, |entry| entry.height);
        // For accepted files, only the limit that protects the stack is left.
        let (most_levels, most_files) =
            if reader.accepted { (budget::DEPTH, usize::MAX) } else { (CALL_LEVELS, CALLED_FILES) };
        budget::within("levels of reusable workflows", levels, most_levels)
            .and_then(|()| {
                budget::within("called files", self.entries.len() + usize::from(is_new), most_files)
            })
            .map_err(|error| locate(error, uses.at).in_job(&job.id))?;
        if is_new {
            self.entries.insert(file.clone(), Entry::default());
            if let Some(text) = files.get(file) {
                let entry = self.read(file, text, chain, files, reader);
                self.entries.insert(file.clone(), reader.adopt(entry)?.unwrap_or_default());
            } else if self.missing == Missing::Refuse {
                reader.report_unusable(uses.at, format!("the called workflow {} was not supplied; add its text to the context's files", quote(file)))?;
            }
        }
        match self.get(file).map(|workflow| &workflow.interface) {
            Some(Some(interface)) => interface.check(job, uses, reader)?,
            Some(None) => reader.report_unusable(
                uses.at,
                format!(
                    "{} cannot be called: it does not list workflow_call under \"on\"",
                    quote(file)
                ),
            )?,
            None => {}
        }
        Ok(self.entries.get(file).map_or(0, |entry| entry.height))
    }

    fn read(
        &mut self,
        file: &str,
        text: &str,
        chain: &mut Vec<String>,
        files: &Files,
        reader: &Reader,
    ) -> Result<Entry> {
        chain.push(file.to_owned());
        let entry = reader.other_file(|reader| {
            let workflow = Workflow::read(text, Some(file), reader)?;
            Ok(Entry {
                height: self.follow(&workflow.jobs, chain, files, reader)?,
                workflow: Some(workflow),
            })
        });
        chain.pop();
        entry.map_err(|error| error.in_file(file))
    }
}
