//! `legwork work`: a reference runner. It takes one job at a time.

mod attempt;
mod dotenv;
mod exec;
mod github;
mod gitlab;
mod process;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{anyhow, bail};
use legwork_core::error::printable;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::client::{self, Client};
use crate::signals::StopSignals;
use crate::{seconds, terminal};
use process::Workspace;

const LONG_POLL: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("executor").required(true))]
pub struct Args {
    /// Run `PROGRAM PAYLOAD OUTPUTS` for each job. The file PAYLOAD describes the job in JSON,
    /// and the program may write the job's outputs to the file OUTPUTS
    #[arg(long, group = "executor", value_name = "PROGRAM")]
    exec: Option<PathBuf>,
    /// Run the shell commands that each job lists, and actions/checkout. There is no sandbox
    #[arg(long, group = "executor")]
    shell: bool,
    /// Exit when no job has come for this long
    #[arg(long, value_parser = seconds::parse, value_name = "SECONDS")]
    idle_exit: Option<Duration>,
    /// Exit after one job, or one batch
    #[arg(long)]
    once: bool,
    /// Kill the job if the service answers no heartbeat for a whole lease, since it may then count
    /// as lost and the next job may start. By default, the job goes on through an outage
    #[arg(long)]
    fence: bool,
    #[command(flatten)]
    service: client::Args,
}

#[derive(Deserialize)]
struct Claims {
    jobs: Vec<Job>,
    lease_seconds: f64,
}

#[derive(Deserialize)]
struct Job {
    job: i64,
    token: String,
    attempt: i32,
    run: i64,
    project: String,
    key: String,
    name: String,
    batch: Option<i64>,
    payload: Value,
}

/// What running a job came to.
#[derive(Default)]
struct Report {
    exit_code: i32,
    outputs: Map<String, Value>,
    /// What failed, where the exit code does not say enough.
    message: Option<String>,
}

/// The job asks for something that this runner cannot do. None of it was run.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct Unsupported(anyhow::Error);

struct Runner {
    client: Client,
    exec: Option<PathBuf>,
    fence: bool,
    stopping: watch::Receiver<bool>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    // Otherwise a job could read the key from this process's environment under /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let exec = args.exec.as_deref().map(exec::locate).transpose()?;
    let (stop, stopping) = watch::channel(false);
    let runner = Runner { client: Client::new(&args.service)?, exec, fence: args.fence, stopping };
    let mut signals = StopSignals::catch()?;
    let signalled_twice = async {
        signals.next().await;
        stop.send_replace(true);
        signals.next().await;
    };
    let mut quit = signal(SignalKind::quit())?;
    let told_to_finish = async {
        quit.recv().await;
        terminal::note("taking no new job");
    };
    tokio::select! {
        outcome = runner.work(&args, told_to_finish) => outcome,
        () = signalled_twice => bail!("stopped by a second signal"),
    }
}

impl Runner {
    async fn work(&self, args: &Args, finishing: impl Future<Output = ()>) -> anyhow::Result<()> {
        let (idle_exit, mut idle_since) = (args.idle_exit, Instant::now());
        let mut finishing = std::pin::pin!(finishing);
        loop {
            let patience = idle_exit.map(|limit| limit.saturating_sub(idle_since.elapsed()));
            let wait = patience.unwrap_or(LONG_POLL).min(LONG_POLL).as_secs_f64();
            // If the answer is lost, the same request gets the same job.
            let body = json!({"request": client::fresh_request(), "wait": wait});
            let claim = client::retry(patience, async || {
                self.client.post::<Option<Claims>>("/v1/claim", &body).await
            });
            let claims = tokio::select! {
                biased;
                () = &mut finishing => None,
                claims = self.unless_stopped(claim) => claims,
            };
            let Some(claims) = claims else { return Ok(()) };
            if let Some(Claims { jobs, lease_seconds }) = claims? {
                for job in jobs {
                    self.follow_batch(job, Duration::try_from_secs_f64(lease_seconds)?).await?;
                }
                if args.once {
                    return Ok(());
                }
                idle_since = Instant::now();
            } else if idle_exit.is_some_and(|limit| idle_since.elapsed() >= limit) {
                return Ok(());
            }
        }
    }

    async fn follow_batch(&self, mut job: Job, lease: Duration) -> anyhow::Result<()> {
        while self.attempt(&job, lease).await? && job.batch.is_some() {
            match self.unless_stopped(self.next_in_batch(&job)).await.transpose()?.flatten() {
                Some(next) => job = next,
                None => break,
            }
        }
        Ok(())
    }

    async fn next_in_batch(&self, after: &Job) -> Result<Option<Job>, client::Failure> {
        #[derive(Deserialize)]
        struct Next {
            answer: String,
            job: Option<Job>,
        }
        let body = json!({"token": after.token, "wait": LONG_POLL.as_secs()});
        loop {
            match client::retry(None, async || self.client.post::<Next>("/v1/next", &body).await)
                .await
            {
                Ok(next) if next.answer == "wait" => {}
                Ok(next) => return Ok(next.job),
                Err(failure) if attempt::is_stale(&failure) => return Ok(None),
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn execute(&self, job: &Job, workspace: &mut Workspace) -> anyhow::Result<Report> {
        if let Some(error) = job.payload["error"].as_str() {
            bail!("its payload could not be built: {error}");
        }
        match (&self.exec, job.payload["dialect"].as_str()) {
            (Some(program), _) => exec::run(program, job, workspace).await,
            (None, Some("github")) => github::run(job, workspace).await,
            (None, Some("gitlab")) => gitlab::run(job, workspace).await,
            (None, _) => bail!(Unsupported(anyhow!(
                "a piece of a step has no script for --shell to run; use --exec"
            ))),
        }
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stopping = self.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stopping| *stopping) => None,
            value = work => Some(value),
        }
    }
}

impl Job {
    fn note(&self, message: impl std::fmt::Display) {
        terminal::note(format_args!("job {} {}: {message}", self.job, printable(&self.name)));
    }
}
