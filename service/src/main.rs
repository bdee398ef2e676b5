//! The `legwork` binary: the HTTP service, and small commands around it.

mod client;
mod logs;
mod plan;
mod run;
mod runs;
mod source;
mod steer;
mod submit;
mod terminal;
mod watch;
mod work;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use legwork_service::{seconds, serve, signals};

/// The scheduler of a CI system, as a Postgres extension: its HTTP service and commands
#[derive(Parser)]
#[command(
    name = "legwork",
    version,
    after_help = "Examples:
  legwork plan .github/workflows/ci.yml
  legwork serve --database-url postgres://legwork@localhost/ci
  legwork submit .gitlab-ci.yml --project acme/web --watch
  legwork work --shell"
)]
enum Command {
    /// Run the HTTP service
    #[command(after_help = "Examples:
  legwork serve --database-url postgres://legwork@localhost/ci
  legwork serve --database-url 'postgres://legwork@db/ci?sslmode=verify-full&sslrootcert=ca.pem'
  legwork serve --database-url postgres://legwork@pooler:6432/ci --listen-url postgres://legwork@db/ci")]
    Serve(serve::Args),
    /// List a file's jobs or mistakes, and say whether an event would start it. Needs no database
    #[command(after_help = "Examples:
  legwork plan .github/workflows/ci.yml
  legwork plan .github/workflows/*.yml --event push --ref main --changed src/app.js
  legwork plan .gitlab-ci.yml --context context.json --json
  legwork plan infrastructure.yml --dialect steps")]
    Plan(plan::Args),
    /// Submit a file, and print the id of its run
    #[command(after_help = "Examples:
  legwork submit .github/workflows/ci.yml --project acme/web
  legwork submit deploy.yml --project acme/web --from-checkout --input dry_run=false
  legwork submit .gitlab-ci.yml --project acme/web --request push-4711 --watch")]
    Submit(submit::Args),
    /// Follow a run to its end, and exit with 0 if it succeeded or was skipped
    #[command(after_help = "Examples:
  legwork watch 42
  legwork watch \"$(legwork submit ci.yml --project acme/web)\" && echo passed")]
    Watch(watch::Args),
    /// List the latest runs
    #[command(after_help = "Examples:
  legwork runs
  legwork runs --project acme/web --status failure --ref refs/heads/main")]
    Runs(runs::Args),
    /// Say what a job waits for, or why it ended as it did
    #[command(after_help = "Examples:
  legwork why 317
  legwork why --run 42")]
    Why(steer::Why),
    /// Cancel a run, or one job
    #[command(after_help = "Examples:
  legwork cancel 42
  legwork cancel --job 317")]
    Cancel(steer::OnEither),
    /// Repeat the failed and cancelled jobs of a run, or all its jobs, or one job
    #[command(after_help = "Examples:
  legwork rerun 42 && legwork watch 42
  legwork rerun 42 --all
  legwork rerun --job 317")]
    Rerun(steer::Rerun),
    /// Start a job that waits for a person, or start a delayed job early
    #[command(after_help = "Examples:
  legwork play 317
  legwork play 317 --var VERSION=1.4.2")]
    Play(steer::Play),
    /// Start a run that was submitted with --hold
    #[command(after_help = "Example:
  legwork approve 42")]
    Approve(steer::OnRun),
    /// Print the log of a job that ran through legwork-gitlab
    #[command(after_help = "Examples:
  legwork logs 317 --follow
  legwork logs 317 --attempt 1 --gateway-url http://127.0.0.1:7421")]
    Logs(logs::Logs),
    /// Download the artifacts of a job that ran through legwork-gitlab
    #[command(after_help = "Examples:
  legwork artifacts 317 --output build.zip
  legwork artifacts 317 --type junit | gunzip")]
    Artifacts(logs::Artifacts),
    /// Be a runner: claim jobs, run them on this machine, and report their results
    #[command(after_help = "Examples:
  legwork work --shell
  legwork work --exec ./run-in-container.sh --idle-exit 300
  legwork work --exec ./deploy.sh --fence
  legwork work --shell --once

On SIGQUIT, the runner finishes its present job or batch, and then exits.
On SIGTERM or SIGINT, it stops the job, reports a failure, and exits.")]
    Work(work::Args),
    /// Print a script that makes your shell complete these commands
    #[command(after_help = "Example:
  legwork completions bash > ~/.local/share/bash-completion/completions/legwork")]
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
}

// One thread keeps up with a database, and costs least. More load wants more copies.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let succeeded = |()| ExitCode::SUCCESS;
    let outcome = match Command::parse() {
        Command::Serve(args) => serve::run(args).await.map(succeeded),
        Command::Plan(args) => plan::run(&args),
        Command::Submit(args) => submit::run(args).await,
        Command::Watch(args) => watch::run(args).await,
        Command::Runs(args) => runs::run(args).await.map(succeeded),
        Command::Why(args) => steer::why(args).await.map(succeeded),
        Command::Cancel(args) => steer::cancel(args).await.map(succeeded),
        Command::Rerun(args) => steer::rerun(args).await.map(succeeded),
        Command::Play(args) => steer::play(args).await.map(succeeded),
        Command::Approve(args) => steer::approve(args).await.map(succeeded),
        Command::Logs(args) => logs::logs(args).await.map(succeeded),
        Command::Artifacts(args) => logs::artifacts(args).await.map(succeeded),
        Command::Work(args) => work::run(args).await.map(succeeded),
        Command::Completions { shell } => completions(shell).map(succeeded),
    };
    outcome.unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            terminal::note(format_args!("error: {error:#}"));
        }
        ExitCode::FAILURE
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "legwork", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
