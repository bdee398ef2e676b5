//! A running `legwork serve`, and requests to it.

use std::process::{ExitStatus, Stdio};

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use crate::{PATIENCE, legwork};

/// Killed when dropped.
pub struct Service {
    child: Child,
    /// Kept open, so that the service may print more.
    stdout: BufReader<ChildStdout>,
    log: NamedTempFile,
    url: String,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Reply {
    pub async fn of(request: RequestBuilder) -> Self {
        Self::try_of(request).await.unwrap()
    }

    pub async fn try_of(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await?.to_vec();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let json = serde_json::from_str(&text).unwrap_or_default();
        Ok(Self { status, headers, bytes, text, json })
    }
}

impl Service {
    /// Listens on a free loopback port, unless `arguments` has its own `--listen`.
    pub async fn start(database_url: &str, arguments: &[&str]) -> Self {
        let mut command = legwork();
        command.args(["serve", "--database-url", database_url]).args(arguments);
        if !arguments.contains(&"--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        Self::spawn(command).await
    }

    pub async fn spawn(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let http = reqwest::Client::builder().no_proxy().timeout(2 * PATIENCE).build().unwrap();
        let mut service = Self { child, stdout, log, url: String::new(), http };

        let mut line = String::new();
        timeout(PATIENCE, service.stdout.read_line(&mut line))
            .await
            .expect("the service never listened")
            .unwrap();
        service.url = line
            .trim()
            .strip_prefix("listening on ")
            .expect("the service did not start")
            .to_owned();
        service
    }

    /// Like `http://127.0.0.1:7420`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Like `127.0.0.1:7420`.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("the service has ended")
    }

    /// The most memory that it has held.
    pub fn peak_megabytes(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().try_into().unwrap()).unwrap(), signal).unwrap();
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        timeout(PATIENCE, self.child.wait()).await.expect("the service did not stop").unwrap()
    }

    /// Sends SIGKILL and waits for the exit.
    pub async fn kill(&mut self) {
        if self.child.id().is_some() {
            self.child.kill().await.unwrap();
        }
    }

    /// A bare request, to be sent with `Reply::of`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, path: &str, key: &str) -> Reply {
        Reply::of(self.request(Method::GET, path).bearer_auth(key)).await
    }

    pub async fn post(&self, path: &str, key: &str, body: &Value) -> Reply {
        let request = self.request(Method::POST, path).bearer_auth(key);
        Reply::of(request.header("content-type", "application/json").body(body.to_string())).await
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the service's log:\n{}", self.log());
        }
    }
}
