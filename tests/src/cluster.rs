//! A Postgres of one's own, run by the script behind `make db`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Conn, checkout, stage};

/// Durable unless its settings say otherwise. Its database `legwork` has the extension, and it
/// keeps its URL over restarts. Dropping it stops it and removes its data.
pub struct Cluster {
    folder: PathBuf,
    /// Where the extension's files are laid out.
    extension: PathBuf,
    settings: Vec<String>,
    environment: Vec<(String, String)>,
    url: String,
}

impl Cluster {
    /// Each setting is `name=value`.
    pub async fn start(settings: &[&str]) -> Self {
        Self::start_with(settings, &[]).await
    }

    /// Like `start`, with these variables in the server's environment.
    pub async fn start_with(settings: &[&str], environment: &[(&str, &str)]) -> Self {
        let mut cluster = Self::unstarted(settings);
        cluster
            .environment
            .extend(environment.iter().map(|&(name, value)| (name.into(), value.into())));
        cluster.resume().await;
        cluster
    }

    /// Like `start`, with another build of the extension.
    pub async fn start_from(extension: PathBuf, settings: &[&str]) -> Self {
        let mut cluster = Self::unstarted(settings);
        cluster.extension = extension;
        cluster.resume().await;
        cluster
    }

    /// A streaming standby of this cluster. `SELECT pg_promote()` makes it a primary.
    pub async fn standby(&self, settings: &[&str]) -> Self {
        let mut standby = Self::unstarted(settings);
        standby.run("clone", [&self.folder]).await;
        standby.resume().await;
        standby
    }

    /// A primary started from a backup of this cluster's files, so on the same timeline.
    pub async fn copy(&self, settings: &[&str]) -> Self {
        let mut copy = Self::unstarted(settings);
        copy.run("clone", [&self.folder]).await;
        std::fs::remove_file(copy.folder.join("data/standby.signal")).unwrap();
        copy.resume().await;
        copy
    }

    fn unstarted(settings: &[&str]) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name =
            format!("cluster-{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        Self {
            folder: stage().join(name),
            extension: stage().join("extension"),
            settings: settings.iter().map(|&s| s.into()).collect(),
            environment: Vec::new(),
            url: String::new(),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Like `127.0.0.1:5432`.
    pub fn address(&self) -> &str {
        self.url.rsplit(['@', '/']).nth(1).unwrap()
    }

    /// The URL of another of its databases.
    pub fn url_of(&self, database: &str) -> String {
        format!("{}/{database}", self.url.rsplit_once('/').unwrap().0)
    }

    pub async fn connect(&self) -> Conn {
        Conn::open(&self.url).await
    }

    /// Shuts down cleanly.
    pub async fn stop(&self) {
        self.run("stop", [""; 0]).await;
    }

    /// Ends the server and all its backends with `kill -9`.
    pub async fn kill(&self) {
        self.run("kill", [""; 0]).await;
    }

    /// Starts again after `stop` or `kill`, and returns once connections are accepted.
    pub async fn resume(&mut self) {
        let arguments =
            std::iter::once(self.extension.as_os_str()).chain(self.settings.iter().map(OsStr::new));
        self.url = self.run("start", arguments.collect::<Vec<_>>()).await.trim().to_owned();
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.resume().await;
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.join("log")).unwrap()).into_owned()
    }

    /// One of the programs that come with the server, such as `psql` or `pg_dump`.
    pub fn program(name: &str) -> tokio::process::Command {
        let pg_config = PathBuf::from(std::env::var_os("PGRX_PG_CONFIG_PATH").unwrap());
        tokio::process::Command::new(pg_config.with_file_name(name))
    }

    fn script(&self, action: &str) -> Command {
        let mut command = Command::new(checkout().join("scripts/postgres.sh"));
        command.arg(action).arg(&self.folder).envs(self.environment.clone());
        command
    }

    async fn run(&self, action: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let output = tokio::process::Command::from(self.script(action))
            .args(arguments)
            .envs(self.environment.clone())
            .output()
            .await
            .unwrap();
        assert!(
            output.status.success(),
            "postgres.sh {action}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // After a failure, `staged.sh` saves the log first. It also removes whatever is left here.
        if !std::thread::panicking() {
            self.script("remove").status().ok();
        }
    }
}
