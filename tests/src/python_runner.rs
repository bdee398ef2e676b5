//! `gitlab-python-runner`, a client of GitLab's runner API that others wrote.

use std::fs::File;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::skip;

/// With the shell executor. Killed when dropped.
pub struct PythonRunner {
    _child: Child,
    folder: TempDir,
}

impl PythonRunner {
    /// It sleeps for 40 s after an empty answer, so its gateway should hold a request for this long.
    pub const POLL_TIMEOUT: [&str; 2] = ["--poll-timeout", "300"];

    /// Where it is not installed, this says that the test is skipped.
    pub fn program() -> Option<PathBuf> {
        let program = std::env::var_os("LEGWORK_PYTHON_RUNNER").map(PathBuf::from);
        if program.is_none() {
            skip("LEGWORK_PYTHON_RUNNER is unset; scripts/python-runner.sh prints the value");
        }
        program
    }

    /// Registers with a key from `add_runner`, and takes jobs from then on.
    pub async fn start(program: &Path, gateway_url: &str, key: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let command = || {
            let mut command = Command::new(program);
            // Its jobs inherit all of this, so no proxy's address and no setting of git is passed on.
            command.env_clear().env("PATH", "/usr/bin:/bin").env("PYTHONUNBUFFERED", "1");
            command.env("HOME", folder.path()).env("TMPDIR", folder.path());
            command.current_dir(&folder).kill_on_drop(true);
            command
        };
        let output = command().args(["--register", gateway_url, "--regtoken", key]).output().await;
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");

        let log = File::create(folder.path().join("output")).unwrap();
        let mut start = command();
        start.args(["--start", "gitlab-runner.yml"]).stdout(log.try_clone().unwrap()).stderr(log);
        Self { _child: start.spawn().unwrap(), folder }
    }
}

impl Drop for PythonRunner {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.folder.path().join("output"));
            eprintln!("the runner's log:\n{}", log.unwrap_or_default());
        }
    }
}
