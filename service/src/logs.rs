//! `logs` and `artifacts`: what the gateway for GitLab's runner has stored for a job.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use legwork_service::log_text::LogText;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{StatusCode, Url};

use crate::client::{self, Client, Download, Failure};
use crate::terminal;

const PAUSE: Duration = Duration::from_millis(500);
/// How long the gateway may be away, unless a log is being followed.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Subject {
    /// The job's id, as watch and why show it
    job: i64,
    /// An earlier attempt, counted from 1, in place of the latest
    #[arg(long, value_parser = clap::value_parser!(i32).range(1..), value_name = "N")]
    attempt: Option<i32>,
    /// The address of legwork-gitlab, if --url is not that
    #[arg(long, env = "LEGWORK_GATEWAY_URL", value_name = "URL")]
    gateway_url: Option<Url>,
    #[command(flatten)]
    service: client::Args,
}

#[derive(clap::Args)]
pub struct Logs {
    #[command(flatten)]
    subject: Subject,
    /// Wait for the job to start, and print its log until it ends, through any retries
    #[arg(long, short)]
    follow: bool,
}

#[derive(clap::Args)]
pub struct Artifacts {
    #[command(flatten)]
    subject: Subject,
    /// The file to write, or - for stdout. By default stdout, or on a terminal JOB-artifacts.zip
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A report, such as junit or dotenv, in place of the archive
    #[arg(long = "type", default_value = "archive", value_name = "TYPE")]
    kind: String,
}

impl Subject {
    fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.service.clone().or_at(self.gateway_url.clone()))
    }

    fn path(&self, what: &str, query: &str, attempt: Option<i32>) -> String {
        let attempt = attempt.map(|number| format!("&attempt={number}")).unwrap_or_default();
        format!("/v1/jobs/{}/{what}?{query}{attempt}", self.job)
    }
}

/// The service answers this to routes that only the gateway has.
fn explained(failure: Failure) -> anyhow::Error {
    match &failure {
        Failure::Refused { detail, .. } if detail.contains("/openapi.json") => anyhow::anyhow!(
            "this is the address of legwork serve, which keeps no logs or artifacts; \
             give that of legwork-gitlab in --gateway-url or LEGWORK_GATEWAY_URL"
        ),
        _ => failure.into(),
    }
}

pub async fn logs(Logs { subject, follow }: Logs) -> anyhow::Result<()> {
    let mut out = std::io::stdout();
    let mut text = out.is_terminal().then(LogText::with_colours);
    let print = |bytes: &[u8]| {
        match &mut text {
            Some(text) => out.write_all(text.push(bytes).as_bytes())?,
            None => out.write_all(bytes)?,
        }
        out.flush()
    };
    let outcome = read_log(&subject, follow, print).await;
    out.write_all(text.as_mut().map(LogText::finish).unwrap_or_default().as_bytes())?;
    outcome
}

async fn read_log(
    subject: &Subject,
    follow: bool,
    mut print: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let (client, patience) = (subject.client()?, (!follow).then_some(PATIENCE));
    let (mut attempt, mut offset, mut awaits_retry) = (subject.attempt, 0, false);
    loop {
        let path = subject.path("log", &format!("offset={offset}"), attempt);
        let mut log = match client::retry(patience, async || client.download(&path).await).await {
            Err(failure) if follow && failure.status() == Some(StatusCode::CONFLICT) => {
                tokio::time::sleep(PAUSE).await;
                continue;
            }
            Err(failure) if awaits_retry && failure.status() == Some(StatusCode::NOT_FOUND) => {
                return Ok(());
            }
            log => log.map_err(explained)?,
        };
        let number: i32 = log
            .header("legwork-attempt")
            .and_then(|number| number.parse().ok())
            .context("the answer is not that of legwork-gitlab")?;
        if std::mem::take(&mut awaits_retry) {
            terminal::note(format_args!("job {} runs again, as attempt {number}", subject.job));
        }
        attempt = Some(number);
        let is_complete = log.header("legwork-log") == Some("complete");
        let copied = copy(&mut log, |bytes| {
            offset += bytes.len();
            print(bytes)
        });
        match copied.await? {
            Err(failure) if !follow => return Err(failure.into()),
            Ok(()) if !follow || is_complete && subject.attempt.is_some() => return Ok(()),
            Ok(()) if is_complete => (attempt, offset, awaits_retry) = (Some(number + 1), 0, true),
            _ => tokio::time::sleep(PAUSE).await,
        }
    }
}

/// The outer error is the writer's.
async fn copy(
    download: &mut Download,
    mut write: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> std::io::Result<Result<(), Failure>> {
    loop {
        match download.next().await {
            Ok(Some(bytes)) => write(&bytes)?,
            end => return Ok(end.map(drop)),
        }
    }
}

pub async fn artifacts(Artifacts { subject, output, kind }: Artifacts) -> anyhow::Result<()> {
    let (client, mut out) = (subject.client()?, std::io::stdout());
    let kind = utf8_percent_encode(&kind, NON_ALPHANUMERIC);
    let path = subject.path("artifacts", &format!("type={kind}"), subject.attempt);
    let download = client::retry(Some(PATIENCE), async || client.download(&path).await).await;
    let mut download = download.map_err(explained)?;
    let file = match output {
        Some(file) => Some(file).filter(|file| file != Path::new("-")),
        None => out.is_terminal().then(|| {
            let name = download.header("content-disposition").and_then(|it| it.split('"').nth(1));
            let is_plain = |c: &char| c.is_ascii_alphanumeric() || "._".contains(*c);
            let name = String::from_iter(name.unwrap_or("artifacts").chars().filter(is_plain));
            format!("{}-{name}", subject.job).into()
        }),
    };
    let Some(file) = file else {
        copy(&mut download, |bytes| out.write_all(bytes)).await??;
        return Ok(out.flush()?);
    };
    let cannot_write = || format!("cannot write {}", file.display());
    let mut writer = std::fs::File::create(&file).with_context(cannot_write)?;
    let copied = copy(&mut download, |bytes| writer.write_all(bytes)).await;
    copied
        .with_context(cannot_write)?
        .with_context(|| format!("{} is not whole", file.display()))?;
    terminal::note(format_args!("saved {}", file.display()));
    Ok(())
}
