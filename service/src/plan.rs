//! `legwork plan`: the jobs of a file, with no database.

use std::io::Write;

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
    #[command(flatten)]
    source: source::Args,
    /// Print the rows of legwork.plan, or of legwork.plan_batches, as a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let source = Source::load(&args.source)?;
    if source.dialect == Dialect::Steps {
        let pieces = steps::plan_batches(&source.spec()?, &Budget::default());
        let pieces = pieces.map_err(|error| source.explain(&error))?;
        return print(
            args,
            &pieces,
            ["BATCH", "STEP", "KIND", "WORKSPACES", "REASON"],
            piece_cells,
        );
    }
    let jobs = source.list()?;
    print(args, &jobs, ["JOB", "LABELS", "NEEDS", "NOTE"], job_cells)?;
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

fn print<T: Serialize, const N: usize>(
    args: &Args,
    rows: &[T],
    heading: [&str; N],
    cells: fn(&T) -> [String; N],
) -> anyhow::Result<()> {
    let text = match args.json {
        true => terminal::json(&serde_json::to_string_pretty(rows)?),
        false => {
            terminal::table([heading.map(str::to_owned)].into_iter().chain(rows.iter().map(cells)))
                .join("\n")
        }
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn job_cells(job: &Listed) -> [String; 4] {
    let note = match &job.error {
        Some(error) => {
            let messages: Vec<&str> = error.problems.iter().map(|it| &*it.message).collect();
            format!("fails: {}", messages.join("; "))
        }
        None if job.deferred => "expands when its needs end".to_owned(),
        None => String::new(),
    };
    [job.name.clone(), job.labels.join(", "), some_of(&job.needs), note]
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
