//! How a runner shows who it is: with its key in the body, or with a job's token.

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use legwork_service::serve::guard::{self, Admission};
use legwork_service::serve::limits::{Caller, Rank, Secret};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{Outcome, Refusal};
use crate::Gateway;
use crate::attempts::{Answer, Attempt};

/// A body that is read before its key or token is known. A runner's has about 1 KiB.
const UNCHECKED_BYTES: usize = 16 << 10;

/// A request whose token holds a running job. It has renewed that job's lease.
pub struct Holding {
    pub attempt: Attempt,
    pub is_cancelled: bool,
    pub admission: Admission,
}

pub fn header<'a>(parts: &'a Parts, name: &str) -> Option<&'a str> {
    parts.headers.get(name)?.to_str().ok()
}

pub async fn read(
    gateway: &Gateway,
    caller: &Caller,
    body: &mut Body,
    most: usize,
) -> Outcome<Vec<u8>> {
    let reading = timeout(gateway.app.read_timeout, guard::read(caller, body, most)).await;
    Ok(reading.map_err(|_| too_slow())??)
}

pub fn too_slow() -> Refusal {
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")
}

/// Lets a runner finish sending before it is refused, as it reads no answer until then.
pub async fn after_body<T>(gateway: &Gateway, body: Body, outcome: Outcome<T>) -> Outcome<T> {
    if outcome.is_err() {
        guard::discard(&gateway.app, body).await;
    }
    outcome
}

/// A small body of JSON or of a form. The error quotes nothing, since the body holds a token.
pub async fn fields<T: DeserializeOwned>(
    gateway: &Gateway,
    parts: &Parts,
    mut body: Body,
) -> Outcome<T> {
    let caller = Caller::task(Rank::Runner, "unknown keys");
    let bytes = read(gateway, &caller, &mut body, UNCHECKED_BYTES).await;
    let bytes = after_body(gateway, body, bytes).await?;
    let is_json = bytes.trim_ascii_start().starts_with(b"{")
        || header(parts, header::CONTENT_TYPE.as_str()).is_some_and(|it| it.contains("json"));
    let fields = match is_json {
        true => serde_json::from_slice(&bytes).ok(),
        false => serde_urlencoded::from_bytes(&bytes).ok(),
    };
    fields.ok_or_else(|| Refusal::bad_request("the body is not what a GitLab runner sends"))
}

pub fn query<T: DeserializeOwned>(parts: &Parts) -> Outcome<T> {
    serde_urlencoded::from_str(parts.uri.query().unwrap_or_default())
        .map_err(|_| Refusal::bad_request("the query is not what a GitLab runner sends"))
}

/// `None` if it cannot be a key or a token.
pub fn secret(text: &str) -> Option<Secret> {
    let text = text.trim();
    let is_word = (1..=256).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_graphic());
    is_word.then(|| Secret::new(text))
}

pub async fn runner(gateway: &Gateway, parts: &Parts, token: Option<&str>) -> Outcome<Admission> {
    let secret = token.and_then(secret).ok_or_else(|| {
        Refusal::new(StatusCode::FORBIDDEN, "expected a token, which is a secret from add_runner")
    })?;
    Ok(guard::admit(&gateway.app, Rank::Runner, secret, parts, Some(0)).await?)
}

pub fn job_token(parts: &Parts) -> Outcome<Secret> {
    #[derive(Deserialize)]
    struct Query {
        token: Option<String>,
        job_token: Option<String>,
    }
    let Query { token, job_token } = query(parts)?;
    let token = header(parts, "job-token").or(token.as_deref()).or(job_token.as_deref());
    token.and_then(secret).ok_or_else(Refusal::lost)
}

/// `None` if the token holds no job.
pub async fn holding(gateway: &Gateway, parts: &Parts, token: &Secret) -> Outcome<Option<Holding>> {
    let answer = gateway.attempts.heartbeat(token).await?;
    if answer == Answer::Lost {
        return Ok(None);
    }
    let admission = guard::enter(&gateway.app, Rank::Runner, token.clone(), parts)?;
    let attempt = gateway.attempts.find(&admission.key, token).await?;
    Ok(attempt.map(|attempt| Holding {
        attempt,
        is_cancelled: answer == Answer::Cancel,
        admission,
    }))
}

/// For a request about the token's own job.
pub async fn own_job(gateway: &Gateway, parts: &Parts, job: i64) -> Outcome<Holding> {
    let holding = holding(gateway, parts, &job_token(parts)?).await?;
    holding.filter(|it| it.attempt.job == job).ok_or_else(Refusal::lost)
}
