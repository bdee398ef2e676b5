//! A throwaway Gitea on loopback.

use std::os::unix::fs::chown;
use std::path::PathBuf;

use legwork_tests::{Reply, eventually, free_port, skip};
use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

/// Killed when dropped.
pub struct Gitea {
    pub url: String,
    program: PathBuf,
    http: reqwest::Client,
    server: Option<Child>,
    folder: TempDir,
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl Gitea {
    /// Where there is no Gitea, this says that the test is skipped.
    pub async fn start() -> Option<Self> {
        let Some(program) = std::env::var_os("LEGWORK_GITEA") else {
            skip(
                "LEGWORK_GITEA is unset; `scripts/conda.sh gitea` installs one and prints the value",
            );
            return None;
        };
        let folder = tempfile::tempdir_in(std::env::var_os("LEGWORK_STAGE").unwrap()).unwrap();
        let (port, settings) = (free_port().to_string(), folder.path().join("app.ini"));
        std::fs::write(&settings, include_str!("gitea.ini").replace("@PORT@", &port)).unwrap();
        if is_root() {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            chown(&settings, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let url = format!("http://127.0.0.1:{port}");
        let mut gitea = Self { url, program: program.into(), http, server: None, folder };

        let log = std::fs::File::create(gitea.folder.path().join("output")).unwrap();
        let mut web = gitea.command();
        web.arg("web").stdout(log.try_clone().unwrap()).stderr(log);
        let mut server = web.spawn().unwrap();
        eventually("Gitea answers", async || {
            assert!(server.try_wait().unwrap().is_none(), "Gitea has ended");
            gitea.http.get(format!("{}/api/healthz", gitea.url)).send().await.is_ok()
        })
        .await;
        gitea.server = Some(server);
        Some(gitea)
    }

    fn command(&self) -> Command {
        let folder = self.folder.path();
        let mut command = Command::new(&self.program);
        command.arg("--work-path").arg(folder).arg("--config").arg(folder.join("app.ini"));
        // conda-forge puts a git beside the program. No proxy's address is passed on.
        let path = format!("{}:/usr/bin:/bin", self.program.parent().unwrap().display());
        command.env_clear().env("PATH", path).env("HOME", folder).env("USER", "gitea");
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(folder).kill_on_drop(true);
        command
    }

    /// Returns the user's token, which has those scopes.
    pub async fn add_user(&self, name: &str, scopes: &str) -> String {
        let mut command = self.command();
        command.args(["admin", "user", "create", "--username", name]);
        command.args(["--email", &format!("{name}@example.com"), "--random-password"]);
        command.args(["--must-change-password=false", "--access-token"]);
        let output = command.args(["--access-token-scopes", scopes]).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8(output.stdout).unwrap();
        let line = text.lines().find(|line| line.starts_with("Access token")).unwrap();
        line.rsplit(' ').next().unwrap().to_owned()
    }

    /// A call of the API that must succeed.
    pub async fn call(&self, token: &str, method: Method, path: &str, body: Value) -> Value {
        let request = self.http.request(method, format!("{}/api/v1{path}", self.url));
        let request = request.bearer_auth(token).header("content-type", "application/json");
        let request = if body.is_null() { request } else { request.body(body.to_string()) };
        let reply = Reply::of(request).await;
        assert!(reply.status < 300, "{path}: {reply:?}");
        reply.json
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.folder.path().join("output"));
            eprintln!("Gitea's log:\n{}", log.unwrap_or_default());
        }
    }
}
