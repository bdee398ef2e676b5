//! `why`, `cancel`, `rerun`, `play` and `approve`: the commands on one run or job.

use std::io::Write;

use legwork_core::error::printable;
use serde_json::{Value, json};

use crate::client::{self, Client};
use crate::run::{self, Run};
use crate::source::assignment;

#[derive(clap::Args)]
pub struct OnRun {
    /// The run's id
    run: i64,
    #[command(flatten)]
    service: client::Args,
}

#[derive(clap::Args)]
pub struct Play {
    /// The job's id, as `legwork watch` and `legwork why --run` show it
    job: i64,
    /// A variable for a manual GitLab job; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    #[command(flatten)]
    service: client::Args,
}

#[derive(clap::Args)]
pub struct OnEither {
    /// The run's id
    #[arg(required_unless_present = "job")]
    run: Option<i64>,
    /// Act on the job with this id, instead of on a whole run
    #[arg(long, conflicts_with = "run")]
    job: Option<i64>,
    #[command(flatten)]
    service: client::Args,
}

#[derive(clap::Args)]
pub struct Rerun {
    #[command(flatten)]
    subject: OnEither,
    /// Repeat every job of the run, and not only the failed and cancelled ones
    #[arg(long, conflicts_with = "job")]
    all: bool,
}

#[derive(clap::Args)]
pub struct Why {
    /// The job's id
    #[arg(required_unless_present = "run")]
    job: Option<i64>,
    /// Explain every job of the run with this id, and show the jobs' ids
    #[arg(long, conflicts_with = "job")]
    run: Option<i64>,
    #[command(flatten)]
    service: client::Args,
}

pub async fn why(args: Why) -> anyhow::Result<()> {
    let (client, mut out) = (Client::new(&args.service)?, std::io::stdout());
    if let Some(job) = args.job {
        writeln!(out, "{}", printable(&run::why(&client, job).await?))?;
    }
    if let Some(id) = args.run {
        let run = Run::read(&client, id).await?;
        run.error.iter().try_for_each(|error| writeln!(out, "run {id}: {}", printable(error)))?;
        for job in run.jobs {
            writeln!(out, "job {}: {}", job.id, printable(&run::why(&client, job.id).await?))?;
        }
    }
    Ok(())
}

pub async fn approve(args: OnRun) -> anyhow::Result<()> {
    act(&args.service, &format!("runs/{}/approve", args.run), json!({})).await
}

pub async fn play(Play { job, var, service }: Play) -> anyhow::Result<()> {
    let body = if var.is_empty() { json!({}) } else { json!({"variables": Value::from_iter(var)}) };
    act(&service, &format!("jobs/{job}/play"), body).await
}

pub async fn cancel(args: OnEither) -> anyhow::Result<()> {
    act(&args.service, &format!("{}/cancel", args.path()), json!({})).await
}

pub async fn rerun(Rerun { subject, all }: Rerun) -> anyhow::Result<()> {
    let body = if all { json!({"only_failed": false}) } else { json!({}) };
    act(&subject.service, &format!("{}/rerun", subject.path()), body).await
}

impl OnEither {
    fn path(&self) -> String {
        match self.job {
            Some(job) => format!("jobs/{job}"),
            None => format!("runs/{}", self.run.unwrap_or_default()),
        }
    }
}

/// It is tried once, since a call whose answer was lost may have taken effect.
async fn act(service: &client::Args, path: &str, body: Value) -> anyhow::Result<()> {
    Ok(Client::new(service)?.post(&format!("/v1/{path}"), &body).await?)
}
