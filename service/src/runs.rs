//! `legwork runs`: the latest runs that a key may see.

use std::io::Write;

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::client::{self, Client};
use crate::run::time_between;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// List only the runs of this project
    #[arg(long, env = "LEGWORK_PROJECT")]
    project: Option<String>,
    /// List only the runs that have this status
    #[arg(long, value_parser = ["queued", "running", "manual", "success", "failure", "cancelled", "skipped"])]
    status: Option<String>,
    /// List only the runs of this ref, written as the list shows it, such as refs/heads/main
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// List only the runs with a lower id. For the next page, pass the last id that you saw
    #[arg(long, value_name = "RUN")]
    before: Option<i64>,
    /// The most runs to list
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// Print every column of each run, as a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    service: client::Args,
}

#[derive(Deserialize)]
struct Page {
    runs: Value,
}

#[derive(Deserialize)]
struct Listed {
    id: i64,
    status: String,
    project: String,
    workflow: Option<String>,
    name: Option<String>,
    r#ref: Option<String>,
    sha: Option<String>,
    created_at: Timestamp,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut path = format!("/v1/runs?max_runs={}", args.limit);
    let before = args.before.map(|id| id.to_string());
    for (name, value) in [
        ("project", args.project),
        ("status", args.status),
        ("ref", args.reference),
        ("before", before),
    ] {
        let pair = |it: String| format!("&{name}={}", utf8_percent_encode(&it, NON_ALPHANUMERIC));
        path.extend(value.map(pair));
    }
    let Page { runs } = Client::new(&args.service)?.get(&path).await?;
    if args.json {
        let text = terminal::json(&serde_json::to_string_pretty(&runs)?);
        return Ok(writeln!(std::io::stdout(), "{text}")?);
    }
    let heading = ["ID", "STATUS", "PROJECT", "WORKFLOW", "REF", "COMMIT", "AGE", "RAN"];
    let runs: Vec<Listed> = serde_json::from_value(runs)?;
    Ok(terminal::print_table(heading, runs.into_iter().map(cells))?)
}

fn cells(run: Listed) -> [String; 8] {
    [
        run.id.to_string(),
        run.status,
        run.project,
        run.workflow.or(run.name).unwrap_or_default(),
        run.r#ref.unwrap_or_default(),
        run.sha.unwrap_or_default().chars().take(7).collect(),
        time_between(run.created_at, None),
        run.started_at.map(|start| time_between(start, run.finished_at)).unwrap_or_default(),
    ]
}
