//! `legwork watch`: a board that is redrawn on a terminal, or a line for each change in a pipe.

mod board;
mod estimate;
mod reasons;
mod screen;

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use legwork_core::error::printable;
use serde::Deserialize;

use crate::client::{self, Client};
use crate::run::{Job, Run, has_ended};
use crate::signals::StopSignals;
use crate::terminal;
use estimate::Estimate;
use reasons::Reasons;
use screen::Screen;

const POLL: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(120);
const LITTLE_PATIENCE: Duration = Duration::from_secs(2);
/// In a pipe, what jobs wait for is told only once nothing has happened for this long.
const QUIET: Duration = Duration::from_secs(3);
const REASONS_IN_A_PIPE: usize = 20;
/// As a shell reports a command that was interrupted.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, as `legwork submit` printed it
    run: i64,
    #[command(flatten)]
    service: client::Args,
}

#[derive(Deserialize)]
struct Timeline {
    timeline: Vec<String>,
}

struct Watch<'a> {
    client: &'a Client,
    run: Run,
    reasons: Reasons,
    estimate: Estimate,
    /// How long the last round of calls took.
    effort: Duration,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    follow(&Client::new(&args.service)?, args.run).await
}

pub async fn follow(client: &Client, id: i64) -> anyhow::Result<ExitCode> {
    // A first call that fails is more likely a wrong address than an outage.
    let run = client::retry(Some(LITTLE_PATIENCE), async || Run::read(client, id).await).await?;
    let mut watch = Watch {
        client,
        run,
        reasons: Reasons::default(),
        estimate: Estimate::default(),
        effort: Duration::ZERO,
    };
    let mut out = std::io::stdout();
    if out.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb") {
        let mut signals = StopSignals::catch()?;
        tokio::select! {
            shown = watch.show_board() => shown?,
            () = signals.next() => {
                terminal::note(format_args!("run {id} goes on; legwork cancel {id} stops it"));
                return Ok(INTERRUPTED.into());
            }
        }
        // A run that had ended before it was watched has no usual times yet.
        watch.estimate.update(client, id).await;
        board::last(&watch.run, &watch.estimate)
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
    } else {
        watch.print_changes().await?;
    }

    let Run { status, error, .. } = &watch.run;
    error.iter().try_for_each(|error| writeln!(out, "{}", printable(error)))?;
    writeln!(out, "run {id}: {}\n", printable(status))?;
    let path = format!("/v1/runs/{id}/timeline");
    tokio::select! {
        chart = client::retry(Some(LITTLE_PATIENCE), async || client.get(&path).await) => match chart {
            Ok(Timeline { timeline }) => {
                timeline.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?
            }
            Err(failure) => terminal::note(format_args!("no timeline: {failure}")),
        },
        // Once they have been caught, these no longer end the process.
        Ok(()) = tokio::signal::ctrl_c(), if out.is_terminal() => {}
    }
    let passed = matches!(status.as_str(), "success" | "skipped");
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Watch<'_> {
    /// A large run takes long to read, and is read less often.
    async fn pause(&self) {
        tokio::time::sleep(POLL.max(self.effort * 4).min(POLL * 25)).await;
    }

    async fn read(&mut self) -> Result<(), client::Failure> {
        let asked = Instant::now();
        self.run = Run::read(self.client, self.run.id).await?;
        self.effort = asked.elapsed();
        Ok(())
    }

    async fn show_board(&mut self) -> anyhow::Result<()> {
        let (mut screen, mut answered, mut trouble) = (Screen::new()?, Instant::now(), None);
        while !has_ended(&self.run.status) {
            let (size, asked) = (terminal::size(), Instant::now());
            if trouble.is_none() && !self.run.is_held() {
                self.estimate.update(self.client, self.run.id).await;
                self.reasons.update(self.client, board::shown(&self.run, size)).await;
                self.effort += asked.elapsed();
            }
            screen.draw(
                board::live(&self.run, &self.reasons, &self.estimate, trouble.as_deref(), size),
                size,
            )?;
            self.pause().await;
            match self.read().await {
                Ok(()) => (answered, trouble) = (Instant::now(), None),
                Err(failure) if failure.is_passing() && answered.elapsed() < PATIENCE => {
                    trouble = Some(format!("trying again: {failure}"));
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        Ok(())
    }

    async fn print_changes(&mut self) -> anyhow::Result<()> {
        let (mut out, id) = (std::io::stdout(), self.run.id);
        let (mut shown, mut changed_at, mut was_held) = (HashMap::new(), Instant::now(), false);
        let mut has_told_end = false;
        loop {
            if !has_ended(&self.run.status) {
                self.estimate.update(self.client, id).await;
            }
            if changed_at.elapsed() >= QUIET && !self.run.is_held() {
                let waiting = self.run.jobs.iter().filter(|job| job.is_waiting());
                self.reasons.update(self.client, waiting.take(REASONS_IN_A_PIPE).collect()).await;
            }
            let lines =
                self.run.jobs.iter().map(|job| (job, line(job, &self.reasons, &self.estimate)));
            let is_new = |(job, line): &(&Job, String)| {
                shown.insert(job.id, line.clone()).as_ref() != Some(line)
            };
            let mut changed: Vec<_> = lines.filter(is_new).collect();
            // What ended made room for what started.
            changed.sort_by_key(|(job, _)| !has_ended(&job.status));
            for (_, line) in changed {
                writeln!(out, "{line}")?;
                changed_at = Instant::now();
            }
            if !std::mem::replace(&mut was_held, self.run.is_held()) && was_held {
                writeln!(out, "run {id} is {}", board::held(&self.run))?;
            }
            if has_ended(&self.run.status) {
                return Ok(());
            }
            if let Some(end) = self.estimate.end().filter(|_| !has_told_end) {
                writeln!(out, "run {id} is {end}")?;
                has_told_end = true;
            }
            self.pause().await;
            if self.read().await.is_err() {
                let read = async || Run::read(self.client, id).await;
                self.run = client::retry(Some(PATIENCE), read).await?;
            }
        }
    }
}

fn line(job: &Job, reasons: &Reasons, estimate: &Estimate) -> String {
    let mut line = format!("{:<9}  {}  {}", job.status, job.name, board::notes(job, reasons));
    if let Some(usual) = estimate.usual(job).filter(|_| job.status == "running") {
        line += &format!(", usually takes {usual}");
    }
    printable(line.trim_end())
}
