//! `legwork submit`: sends a file, with the files that it needs, to the service.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use legwork_core::dialect::Dialect;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{self, Client};
use crate::source::{self, Source};
use crate::watch;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// A GitHub workflow, a GitLab pipeline or a list of steps; - reads standard input
    file: PathBuf,
    #[command(flatten)]
    source: source::Args,
    /// The project that the run belongs to, such as acme/web
    #[arg(long, env = "LEGWORK_PROJECT")]
    project: String,
    /// Any text that makes the command safe to repeat: the same text gives the same run
    #[arg(long)]
    request: Option<String>,
    /// Keep the run from starting until `legwork approve`
    #[arg(long)]
    hold: bool,
    /// Follow the run to its end, as `legwork watch` does
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    service: client::Args,
}

#[derive(Deserialize)]
struct Submitted {
    id: i64,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (source, client) = (Source::load(&args.file, &args.source)?, Client::new(&args.service)?);
    let (project, request) = (args.project, args.request.unwrap_or_else(client::fresh_request));
    let mut body = match source.dialect {
        Dialect::Steps => {
            json!({"project": project, "request": request, "spec": serde_json::from_str::<Value>(&source.spec()?)?})
        }
        dialect => json!({
            "project": project,
            "request": request,
            "workflow": source.text,
            "dialect": dialect.as_str(),
            "context": source.context(),
        }),
    };
    if args.hold {
        body["hold"] = true.into();
    }
    let submitted =
        client::retry(Some(PATIENCE), async || client.post("/v1/runs", &body).await).await;
    if submitted
        .as_ref()
        .is_err_and(|failure| failure.status() == Some(StatusCode::UNPROCESSABLE_ENTITY))
        && source.dialect != Dialect::Steps
    {
        // Found here, the same mistakes come with their lines of source.
        source.list()?;
    }
    let Submitted { id } = submitted?;
    writeln!(std::io::stdout(), "{id}")?;
    if args.watch { watch::follow(&client, id).await } else { Ok(ExitCode::SUCCESS) }
}
