//! Drives legwork from outside: a throwaway Postgres, SQL connections, and the `legwork` binary.
//!
//! Programs that use it run under `scripts/staged.sh`, as `scripts/suite.sh` arranges for the tests.
//! Helpers panic on an error that the caller did not ask to see.

mod cluster;
mod conn;
mod db;
mod fake_clock;
mod gateway;
mod gitlab_runner;
mod guide;
mod meter;
mod neighbour;
mod proxy;
mod python_runner;
mod rows;
mod scenario;
mod service;
pub mod shorthand;
mod work_tree;
pub mod workload;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use conn::{Conn, PROJECT, Params, Refusal};
pub use db::Db;
pub use fake_clock::FakeClock;
pub use gateway::Gateway;
pub use gitlab_runner::{GitlabJob, GitlabRunner, Upload};
pub use guide::{Guide, Shell};
pub use meter::{Cost, METER_SETTINGS};
pub use neighbour::Neighbour;
pub use proxy::Proxy;
pub use python_runner::PythonRunner;
pub use rows::{Claimed, Job, Next};
pub use scenario::{Scenario, play_scenarios};
pub use service::{Reply, Service};
pub use work_tree::WorkTree;

/// How long anything may take before a test gives up on it. It is generous, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(60);

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn stage() -> PathBuf {
    std::env::var_os("LEGWORK_STAGE")
        .expect("nothing is staged; run these tests with scripts/suite.sh")
        .into()
}

/// The built `legwork` binary, with none of its settings inherited from the environment.
pub fn legwork() -> tokio::process::Command {
    staged("legwork")
}

/// Likewise `legwork-gitlab`. It reaches no S3 server and no proxy that a test does not name.
pub fn legwork_gitlab() -> tokio::process::Command {
    let mut command = staged("legwork-gitlab");
    command.env("NO_PROXY", "*");
    command
}

fn staged(program: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(stage().join(program));
    for (name, _) in std::env::vars_os() {
        if ["AWS_", "DATABASE_URL", "LEGWORK_", "PG"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command.kill_on_drop(true);
    command
}

/// The folder of other people's files. Where there is none, this says that the test is skipped.
pub fn corpus() -> Option<PathBuf> {
    let folder = std::env::var_os("LEGWORK_CORPUS").map(PathBuf::from);
    if folder.is_none() {
        skip("LEGWORK_CORPUS is unset");
    }
    folder
}

/// Says that this test is skipped, and why.
pub fn skip(reason: &str) {
    // Written past the test runner's capture, which hides the output of a test that passes.
    let note = format!("{}: skipped, {reason}\n", std::thread::current().name().unwrap_or("test"));
    std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
}

/// A port below the range of clients' ports and that of the tests' Postgres, so it stays free.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..20_000)).find(is_free).unwrap()
}

/// Polls until `check` holds. `what` completes "gave up waiting until".
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !check().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
