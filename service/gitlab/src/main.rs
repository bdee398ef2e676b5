//! `legwork-gitlab`: speaks the API of GitLab's runner, and keeps what the extension does not:
//! logs, artifacts and secrets. It schedules nothing, and any number of copies may share one store.

mod attempts;
mod cleaner;
mod job;
mod routes;
mod secrets;
mod source;
mod store;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use legwork_service::seconds;
use legwork_service::serve::{self, App, Program};

use attempts::Attempts;
use secrets::Secrets;
use store::{Logs, Store};

/// Serves legwork's jobs to runners that speak the protocol of gitlab-runner
#[derive(Parser)]
#[command(
    name = "legwork-gitlab",
    version,
    mut_arg("database_url", |it| it.help("The database, as psql takes it, with a role that was given to legwork.grant_gateway")),
    mut_arg("listen", |it| it.default_value("127.0.0.1:7421")),
    // A silent job reports only every 30 seconds.
    mut_arg("lease", |it| it.default_value("90")),
    after_help = "Examples:
  legwork-gitlab --database-url postgres://gateway@localhost/ci --store /var/lib/legwork-gitlab
  legwork-gitlab --database-url postgres://gateway@db/ci --store s3://ci-logs --secrets secrets.yml"
)]
struct Args {
    /// Where logs and artifacts are kept: a folder, or s3://BUCKET/PREFIX with the AWS_ variables
    #[arg(long, env = "LEGWORK_STORE", value_name = "FOLDER_OR_S3_URL")]
    store: String,
    /// A YAML file of each project's secrets and clone credentials; it is read again when it changes
    #[arg(long, env = "LEGWORK_SECRETS", value_name = "FILE")]
    secrets: Option<PathBuf>,
    /// How long a request for a job is held while there is none
    #[arg(long, env = "LEGWORK_POLL_TIMEOUT", default_value = "50", value_parser = seconds::parse, value_name = "SECONDS")]
    poll_timeout: Duration,
    /// A job whose log passes this fails
    #[arg(long, env = "LEGWORK_MAX_LOG_SIZE", default_value = "100", value_name = "MIB")]
    max_log_size: NonZeroU32,
    /// A larger artifact is refused
    #[arg(long, env = "LEGWORK_MAX_ARTIFACT_SIZE", default_value = "2048", value_parser = clap::value_parser!(u32).range(1..=65_536), value_name = "MIB")]
    max_artifact_size: u32,
    /// The shortest pause between two looks for pruned runs and expired artifacts
    #[arg(long, env = "LEGWORK_CLEAN_INTERVAL", default_value = "5", value_parser = seconds::positive, value_name = "SECONDS")]
    clean_interval: Duration,
    #[command(flatten)]
    server: serve::Args,
}

/// What all requests share.
struct Gateway {
    app: Arc<App>,
    attempts: Attempts,
    store: Store,
    logs: Logs,
    secrets: Secrets,
    poll_timeout: Duration,
    log_bytes: u64,
    artifact_bytes: u64,
}

fn main() -> ExitCode {
    /// They wait for the disk. One thread does all else, as in the service.
    const FILE_THREADS: usize = 64;
    let args = Args::parse();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().max_blocking_threads(FILE_THREADS).build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(args))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(args: Args) -> anyhow::Result<()> {
    let secrets = Secrets::open(args.secrets).context("--secrets")?;
    let server = serve::start(args.server, Program::Gateway).await?;
    let store = Store::open(&args.store).await.context("--store")?;
    let gateway = Arc::new(Gateway {
        app: server.app.clone(),
        attempts: Attempts::new(server.app.clone()),
        logs: Logs::new(store.clone()),
        store,
        secrets,
        poll_timeout: args.poll_timeout,
        log_bytes: u64::from(args.max_log_size.get()) << 20,
        artifact_bytes: u64::from(args.max_artifact_size) << 20,
    });
    tokio::spawn(cleaner::run(gateway.clone(), args.clean_interval));
    server.run(routes::router(gateway)).await
}
