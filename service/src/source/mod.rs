//! A file as `plan` and `submit` take it: its text, its dialect, and a context that holds the
//! files it calls or includes.

mod checkout;
mod event;
mod excerpt;
mod repository;

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use legwork_core::budget::{self, Budget};
use legwork_core::dialect::Dialect;
use legwork_core::submission::{self, Files};
use legwork_core::{github, steps, yaml};
use serde_json::{Map, Value};

pub use event::assignment;
use repository::Repository;

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Args {
    /// The file's language: github, gitlab or steps [default: guessed from its name and keys]
    #[arg(long, value_parser = str::parse::<Dialect>)]
    dialect: Option<Dialect>,
    /// A JSON file with the context: the event, inputs, variables and files that the file may read
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    #[command(flatten)]
    pub event: event::Args,
}

pub struct Source {
    pub dialect: Dialect,
    pub text: String,
    path: PathBuf,
    /// The context, less its `files`.
    values: Map<String, Value>,
    files: Files,
}

impl Source {
    pub fn load(file: &Path, args: &Args) -> anyhow::Result<Self> {
        let text = read(file)?;
        let is_blank = text.trim_start_matches('\u{feff}').trim().is_empty();
        ensure!(!is_blank, "{} is empty", file.display());
        let dialect = args.dialect.unwrap_or_else(|| guess_dialect(file, &text));
        let mut values = args.context.as_deref().map(read_context).transpose()?.unwrap_or_default();
        let files = values.shift_remove("files").filter(|files| !files.is_null());
        let files = files.map(submission::files).transpose()?.unwrap_or_default();
        let mut source = Self { dialect, text, path: file.to_owned(), values, files };
        match dialect {
            Dialect::Steps => ensure!(
                args.context.is_none() && args.event.is_empty(),
                "a list of steps takes no --context, and none of the flags that add to one"
            ),
            _ => {
                let repository = Repository::around(file)?;
                args.event.add_to(&mut source.values, (dialect, &source.text), &repository.root)?;
                if let Some(path) = repository.name_of(file).filter(|_| args.event.from_checkout) {
                    source.values.insert("path".to_owned(), path.into());
                }
                source.gather(&repository)?;
            }
        }
        Ok(source)
    }

    pub fn context(&self) -> Map<String, Value> {
        let mut context = self.values.clone();
        if !self.files.is_empty() {
            context.insert("files".to_owned(), self.files.clone().into_iter().collect());
        }
        context
    }

    /// A list of steps, as JSON.
    pub fn spec(&self) -> anyhow::Result<String> {
        steps::spec_from_yaml(&self.text, &Budget::default()).map_err(|error| self.explain(&error))
    }

    pub fn list(&self) -> anyhow::Result<Vec<legwork_core::plan::Listed>> {
        let context = submission::to_json(&self.context());
        self.dialect
            .list(&self.text, &context, &Budget::default())
            .map_err(|error| self.explain(&error))
    }

    /// For a GitHub workflow, whether the context's event starts it.
    pub fn triggered(&self) -> anyhow::Result<github::Verdict> {
        github::triggered(&self.text, &submission::to_json(&self.values), &Budget::default())
            .map_err(|error| self.explain(&error))
    }

    /// Every problem, each with its line of source.
    pub fn explain(&self, error: &legwork_core::error::Error) -> anyhow::Error {
        let shown = error.problems.iter().map(|problem| match &problem.file {
            Some(name) => {
                excerpt::show(problem, name, self.files.get(name).map_or("", String::as_str))
            }
            None => excerpt::show(problem, &self.path.to_string_lossy(), &self.text),
        });
        anyhow!(shown.collect::<Vec<_>>().join("\nerror: "))
    }

    /// The files that are needed and were not found, and any wildcards. Whatever else is wrong
    /// is the front end's to name, along with every other problem.
    pub fn needed_files(&self) -> Vec<String> {
        let context = submission::to_json(&self.context());
        self.dialect.needed_files(&self.text, &context, &Budget::default()).unwrap_or_default()
    }

    /// Adds the needed files that are on disk, then those that they need.
    fn gather(&mut self, repository: &Repository) -> anyhow::Result<()> {
        let (mut sought, mut bytes) = (HashSet::new(), 0);
        loop {
            self.list_paths_if_asked(repository);
            let mut needed = self.needed_files();
            needed.retain(|pattern| sought.insert(pattern.clone()));
            if needed.is_empty() {
                return Ok(());
            }
            for pattern in needed {
                for (name, path) in repository.find(&pattern, &self.files)? {
                    let text = read(&path)?;
                    bytes += text.len();
                    budget::within(
                        "bytes in the files that it needs",
                        bytes,
                        budget::CONTEXT_BYTES,
                    )?;
                    self.files.insert(name, text);
                }
            }
        }
    }

    /// The list can be long, so it is made only for a pipeline that may have an `exists` rule.
    fn list_paths_if_asked(&mut self, repository: &Repository) {
        let has_rule = |text: &str| text.contains("exists:") || text.contains("\"exists\"");
        let mut texts = self.files.values().chain([&self.text]);
        if self.dialect == Dialect::Gitlab && texts.any(|text| has_rule(text)) {
            self.values.entry("paths").or_insert_with(|| repository.paths().into());
        }
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let read = || {
        let file: Box<dyn Read> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        file.take(budget::CONTEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= budget::CONTEXT_BYTES,
            "it passes the limit of {} bytes",
            budget::CONTEXT_BYTES
        );
        String::from_utf8(bytes).context("it is not UTF-8; save it as UTF-8")
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_context(path: &Path) -> anyhow::Result<Map<String, Value>> {
    match submission::json(&path.to_string_lossy(), &read(path)?, &Budget::default())? {
        Value::Object(values) => Ok(values),
        _ => Err(anyhow!("{} must hold a JSON object", path.display())),
    }
}

fn guess_dialect(path: &Path, text: &str) -> Dialect {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if path.parent().is_some_and(|folder| folder.ends_with(".github/workflows")) {
        return Dialect::Github;
    }
    if name.contains("gitlab-ci") {
        return Dialect::Gitlab;
    }
    let documents = yaml::parse(text, budget::STEPS, &Budget::default()).unwrap_or_default();
    let Some(top) = documents.last() else { return Dialect::Github };
    let has = |keys: &[&str]| entries(top).any(|(key, _)| keys.contains(&key));
    let is_gitlab_job =
        |job| entries(job).any(|(key, _)| matches!(key, "script" | "extends" | "trigger"));
    if has(&["jobs", "on"]) {
        Dialect::Github
    } else if has(&["stages", "include"])
        // The context of a list of steps may have any keys.
        || entries(top).any(|(key, job)| is_gitlab_job(job) && !(key == "context" && has(&["steps"])))
    {
        Dialect::Gitlab
    } else if has(&["steps", "batch_runs"]) {
        Dialect::Steps
    } else {
        Dialect::Github
    }
}

fn entries(node: &yaml::Node) -> impl Iterator<Item = (&str, &yaml::Node)> {
    let entries = match &node.content {
        yaml::Content::Mapping(entries) => entries.as_ref(),
        _ => &[],
    };
    entries.iter().filter_map(|(key, value)| match &key.content {
        yaml::Content::Scalar { text, .. } => Some((text.as_ref(), value)),
        _ => None,
    })
}
