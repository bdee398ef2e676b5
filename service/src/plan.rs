//! `legwork plan`: the jobs of files, and whether an event would start them, with no database.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::error::quote;
use legwork_core::plan::Listed;
use legwork_core::steps;
use serde::Serialize;
use serde_json::Value;

use crate::source::{self, Source};
use crate::terminal;

const ERRORS_SHOWN: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// GitHub workflows, GitLab pipelines or lists of steps; - reads standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    source: source::Args,
    /// Print a JSON array with the rows that legwork.plan or legwork.plan_batches gives in SQL
    #[arg(long)]
    json: bool,
}

/// What became of one file.
#[derive(Default, Serialize)]
struct Outcome {
    file: String,
    /// `None` if no event was described.
    starts: Option<bool>,
    reason: Option<String>,
    jobs: Option<Rows>,
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Rows {
    Jobs(Vec<Listed>),
    Pieces(Vec<steps::PlannedPiece>),
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let names_files = args.files.len() > 1 || args.source.event.describes_an_event();
    let (mut out, mut outcomes, mut code) = (std::io::stdout(), Vec::new(), ExitCode::SUCCESS);
    for (place, file) in args.files.iter().enumerate() {
        let mut outcome = Outcome { file: file.display().to_string(), ..Outcome::default() };
        let planned = outcome.plan(file, &args.source);
        if !args.json {
            if names_files {
                let gap = if place > 0 { "\n" } else { "" };
                write!(out, "{gap}")?;
                terminal::print_sentence(&outcome.title())?;
            }
            outcome.jobs.iter().try_for_each(Rows::print)?;
        }
        let checked = planned.and_then(|source| match &outcome.jobs {
            Some(Rows::Jobs(jobs)) => check(&source, jobs),
            _ => Ok(()),
        });
        if let Err(error) = checked {
            terminal::note(format_args!("error: {error:#}"));
            (outcome.error, code) = (Some(format!("{error:#}")), ExitCode::FAILURE);
        }
        outcomes.extend(args.json.then_some(outcome));
    }
    let json = match outcomes.as_slice() {
        [_, ..] if names_files => serde_json::to_string_pretty(&outcomes)?,
        [Outcome { jobs: Some(rows), .. }] => serde_json::to_string_pretty(rows)?,
        _ => return Ok(code),
    };
    writeln!(out, "{}", terminal::json(&json))?;
    Ok(code)
}

impl Outcome {
    fn plan(&mut self, file: &Path, args: &source::Args) -> anyhow::Result<Source> {
        let (source, is_asked) = (Source::load(file, args)?, args.event.describes_an_event());
        if source.dialect == Dialect::Steps {
            let pieces = steps::plan_batches(&source.spec()?, &Budget::default());
            self.jobs = Some(Rows::Pieces(pieces.map_err(|error| source.explain(&error))?));
            return Ok(source);
        }
        if is_asked && source.dialect == Dialect::Github {
            let verdict = source.triggered()?;
            (self.starts, self.reason) = (Some(verdict.matches), Some(verdict.reason));
            if !verdict.matches {
                return Ok(source);
            }
        }
        let jobs = source.list()?;
        if is_asked && source.dialect == Dialect::Gitlab {
            self.starts = Some(!jobs.is_empty());
            if jobs.is_empty() {
                self.reason = Some("Its rules leave no job to run.".to_owned());
                return Ok(source);
            }
        }
        self.jobs = Some(Rows::Jobs(jobs));
        Ok(source)
    }

    fn title(&self) -> String {
        let verdict = match self.starts {
            Some(true) => " would start.",
            Some(false) => " would not start.",
            None => ":",
        };
        let reason = self.reason.as_deref().unwrap_or_default();
        format!("{}{verdict} {reason}", self.file).trim_end().to_owned()
    }
}

impl Rows {
    fn print(&self) -> std::io::Result<()> {
        match self {
            Self::Jobs(jobs) => {
                let has_stages = jobs.iter().any(|job| job.details.stage.is_some());
                let [stage, when] = if has_stages { ["STAGE", "WHEN"] } else { [""; 2] };
                let heading = ["JOB", stage, when, "LABELS", "NEEDS", "NOTE"];
                terminal::print_table(heading, jobs.iter().map(job_cells))
            }
            Self::Pieces(pieces) => {
                let heading = ["BATCH", "STEP", "KIND", "WORKSPACES", "REASON"];
                terminal::print_table(heading, pieces.iter().map(piece_cells))
            }
        }
    }
}

/// Tells of files that were not found, and fails if a job would.
fn check(source: &Source, jobs: &[Listed]) -> anyhow::Result<()> {
    if source.dialect == Dialect::Github {
        for name in source.needed_files() {
            let name = quote(&name);
            terminal::note(format_args!(
                "note: found no {name}; submit needs it in the context's files"
            ));
        }
    }
    let mut errors: Vec<_> = jobs.iter().filter_map(|job| job.error.as_ref()).collect();
    let failing = errors.len();
    errors.dedup();
    for error in errors.into_iter().take(ERRORS_SHOWN) {
        terminal::note(format_args!("error: {}", source.explain(error)));
    }
    anyhow::ensure!(failing == 0, "{failing} of these jobs would fail without running");
    Ok(())
}

fn job_cells(job: &Listed) -> [String; 6] {
    let note = match &job.error {
        Some(error) => {
            let messages: Vec<&str> = error.problems.iter().map(|it| &*it.message).collect();
            format!("fails: {}", messages.join("; "))
        }
        None if job.deferred => "expands when its needs end".to_owned(),
        None => String::new(),
    };
    let [stage, when] =
        [&job.details.stage, &job.details.condition].map(|it| it.clone().unwrap_or_default());
    [job.name.clone(), stage, when, job.labels.join(", "), some_of(&job.needs), note]
}

fn piece_cells(piece: &steps::PlannedPiece) -> [String; 5] {
    let name = |workspace: &Value| {
        ["dir", "name"].map(|key| workspace[key].as_str().unwrap_or_default()).join(":")
    };
    let workspaces: Vec<Value> = serde_json::from_str(&piece.workspaces).unwrap_or_default();
    let workspaces: Vec<String> = workspaces.iter().map(name).collect();
    [
        piece.batch.to_string(),
        piece.step.to_string(),
        piece.kind.to_owned(),
        some_of(&workspaces),
        piece.reason.clone(),
    ]
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(4) {
        Some((shown, rest)) if rest.len() > 1 => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
