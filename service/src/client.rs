//! The commands' way to the service.

use std::time::Duration;

use anyhow::Context;
use axum::body::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::terminal;

/// Longer than any long poll that a command makes.
const TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Clone, clap::Args)]
#[group(id = "service")]
pub struct Args {
    /// The address of the HTTP service that `legwork serve` runs
    #[arg(long, env = "LEGWORK_URL", default_value = "http://127.0.0.1:7420")]
    url: Url,
    /// The secret from legwork.add_client, or for `work` from legwork.add_runner.
    /// Prefer the environment variable, because other users of the machine can see a flag
    #[arg(long, env = "LEGWORK_KEY", hide_env_values = true)]
    key: String,
}

impl Args {
    /// The same key, for another address if one is given.
    pub fn or_at(self, url: Option<Url>) -> Self {
        Self { url: url.unwrap_or(self.url), ..self }
    }
}

/// An answer of any size, which may take any time as long as it keeps coming.
pub struct Download(Response);

impl Download {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        self.0.chunk().await.map_err(unreachable)
    }
}

pub struct Client {
    http: reqwest::Client,
    base: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{detail} ({status})")]
    Refused { status: StatusCode, detail: String },
    /// It did not come from the service, but from something in between, such as a proxy.
    #[error("refused ({0})")]
    TurnedBack(StatusCode),
    #[error("cannot reach the service: {0}")]
    Unreachable(String),
    #[error("the answer is not legwork's: {0}")]
    Garbled(serde_json::Error),
}

impl Failure {
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } | Self::TurnedBack(status) => Some(*status),
            _ => None,
        }
    }

    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused { status, .. } | Self::TurnedBack(status) => {
                status.is_server_error() || matches!(status.as_u16(), 408 | 429)
            }
            Self::Unreachable(_) => true,
            Self::Garbled(_) => false,
        }
    }
}

impl Client {
    pub fn new(args: &Args) -> anyhow::Result<Self> {
        anyhow::ensure!(
            matches!(args.url.scheme(), "http" | "https"),
            "--url must start with http:// or https://"
        );
        let mut key = HeaderValue::try_from(format!("Bearer {}", args.key.trim()))
            .context("the key is not one line")?;
        key.set_sensitive(true);
        let mut http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, key)]))
            .tls_built_in_root_certs(args.url.scheme() == "https")
            .connect_timeout(Duration::from_secs(5))
            .read_timeout(TIMEOUT);
        if matches!(args.url.host_str(), Some("127.0.0.1" | "[::1]" | "localhost")) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, base: args.url.as_str().trim_end_matches('/').to_owned() })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        send(self.http.get(format!("{}{path}", self.base))).await
    }

    pub async fn download(&self, path: &str) -> Result<Download, Failure> {
        accepted(self.http.get(format!("{}{path}", self.base))).await.map(Download)
    }

    /// An answer with no body is read as `null`.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        let request =
            self.http.post(format!("{}{path}", self.base)).header(CONTENT_TYPE, "application/json");
        send(request.body(legwork_core::submission::to_json(body))).await
    }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let body = accepted(request.timeout(TIMEOUT)).await?.bytes().await.map_err(unreachable)?;
    serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(Failure::Garbled)
}

async fn accepted(request: RequestBuilder) -> Result<Response, Failure> {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    Err(match serde_json::from_slice(&response.bytes().await.map_err(unreachable)?) {
        Ok(Problem { detail }) => Failure::Refused { status, detail },
        Err(_) => Failure::TurnedBack(status),
    })
}

fn unreachable(error: reqwest::Error) -> Failure {
    Failure::Unreachable(format!("{:#}", anyhow::Error::new(error)))
}

/// Repeats a call that is safe to repeat while the service is away or busy, for `patience` if given.
pub async fn retry<T>(
    patience: Option<Duration>,
    call: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    retry_if(Failure::is_passing, patience, call).await
}

/// Like `retry`, for the failures that `is_passing` picks.
pub async fn retry_if<T>(
    is_passing: impl Fn(&Failure) -> bool,
    patience: Option<Duration>,
    call: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    const LONGEST_PAUSE: Duration = Duration::from_secs(1);
    let (mut pause, mut first_failure) = (Duration::from_millis(50), None);
    loop {
        let failure = match call().await {
            Err(failure) if is_passing(&failure) => failure,
            outcome => return outcome,
        };
        let since = first_failure.get_or_insert_with(|| {
            terminal::note(format_args!("{failure}; trying again"));
            Instant::now()
        });
        if patience.is_some_and(|patience| since.elapsed() >= patience) {
            return Err(failure);
        }
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// A `request` key that no other call has.
pub fn fresh_request() -> String {
    format!("{:016x}{:016x}", fastrand::u64(..), fastrand::u64(..))
}
