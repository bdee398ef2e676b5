//! What a runner says about its job: more of the log, that it still runs, and how it ended.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use legwork_core::{exit_code, gitlab};
use legwork_service::serve::gather::Completion;
use legwork_service::serve::limits::{Caller, Rank, Secret};
use serde::Deserialize;

use super::access::{self, Holding};
use super::{Outcome, Refusal, State};
use crate::Gateway;
use crate::attempts::{Attempt, completion};
use crate::store::Appended;

/// The stock runner sends 1 MiB at most.
const PATCH_BYTES: usize = 8 << 20;

/// Why the gateway itself fails a job.
pub struct Failure {
    /// One of GitLab's, for `retry:when`.
    pub reason: &'static str,
    pub message: String,
}

pub async fn trace(gateway: State, Path(job): Path<i64>, request: Request) -> Outcome {
    let (parts, mut body) = request.into_parts();
    let outcome = append(&gateway, job, &parts, &mut body).await;
    access::after_body(&gateway, body, outcome).await
}

async fn append(gateway: &Arc<Gateway>, job: i64, parts: &Parts, body: &mut Body) -> Outcome {
    let holding = access::own_job(gateway, parts, job).await?;
    let (Holding { attempt, admission, .. }, limit) = (&holding, gateway.log_bytes);
    // Runners disagree on whether LAST is included.
    let offset = access::header(parts, "content-range")
        .and_then(|range| range.split_once('-')?.0.trim_start_matches("bytes").trim().parse().ok());
    let offset: u64 = offset
        .ok_or_else(|| Refusal::bad_request("expected the header Content-Range: FIRST-LAST"))?;
    let bytes = access::read(gateway, &admission.key, body, PATCH_BYTES).await?;
    let appended = if offset.saturating_add(bytes.len() as u64) <= limit {
        gateway.logs.append(&attempt.folder, offset, bytes.into()).await?
    } else {
        let length = gateway.logs.length(&attempt.folder).await?;
        if length == offset {
            let message = format!("the job's log passed the limit of {} MiB", limit >> 20);
            let failure =
                (!holding.is_cancelled).then_some(Failure { reason: "unknown_failure", message });
            end_here(gateway, &admission.key, attempt, failure).await?;
            return Err(Refusal::lost());
        }
        Appended::NotAtEnd(length)
    };
    let (status, length) = match appended {
        Appended::Stored(length) => (StatusCode::ACCEPTED, length),
        Appended::NotAtEnd(length) => (StatusCode::RANGE_NOT_SATISFIABLE, length),
    };
    let job_status = [("job-status", job_status(gateway, &holding).await?)];
    Ok((status, job_status, [("range", format!("0-{length}"))]).into_response())
}

async fn job_status(gateway: &Gateway, holding: &Holding) -> Outcome<&'static str> {
    if !holding.is_cancelled {
        return Ok("running");
    }
    let manifest = gateway.store.manifest(&holding.attempt.folder).await?.unwrap_or_default();
    Ok(if manifest.is_cancelable { "canceling" } else { "canceled" })
}

#[derive(Deserialize)]
struct Update {
    token: Option<String>,
    state: Option<String>,
    failure_reason: Option<String>,
    exit_code: Option<i64>,
    /// Older runners have it here.
    checksum: Option<String>,
    output: Option<Output>,
}

#[derive(Default, Deserialize)]
struct Output {
    checksum: Option<String>,
    bytesize: Option<u64>,
}

pub async fn update(gateway: State, Path(job): Path<i64>, request: Request) -> Outcome {
    let (parts, body) = request.into_parts();
    let update: Update = access::fields(&gateway, &parts, body).await?;
    let token = update.token.as_deref().and_then(access::secret);
    let token = token.map_or_else(|| access::job_token(&parts), Ok)?;
    let result = match update.state.as_deref() {
        None | Some("" | "pending" | "running") => None,
        Some("success") => Some("success"),
        Some("failed") => Some("failure"),
        Some("canceled") => Some("cancelled"),
        Some(_) => {
            return Err(Refusal::bad_request("expected the state running, success or failed"));
        }
    };
    match (access::holding(&gateway, &parts, &token).await?, result) {
        (Some(holding), _) if holding.attempt.job != job => Err(Refusal::lost()),
        (Some(holding), None) => {
            Ok([("job-status", job_status(&gateway, &holding).await?)].into_response())
        }
        (Some(holding), Some(result)) => finish(&gateway, &holding, result, update).await,
        (None, Some(result)) => repeat(&gateway, &token, result).await,
        (None, None) => Err(Refusal::lost()),
    }
}

async fn finish(
    gateway: &Arc<Gateway>,
    holding: &Holding,
    result: &str,
    update: Update,
) -> Outcome {
    let Holding { attempt, admission, is_cancelled } = holding;
    let _alive = gateway.attempts.keep_alive(&attempt.token);
    let Output { checksum, bytesize } = update.output.unwrap_or_default();
    let checksum = checksum.or(update.checksum);
    let crc = checksum.and_then(|it| u32::from_str_radix(it.strip_prefix("crc32:")?, 16).ok());
    if let Some(crc) = crc {
        let (stored_bytes, stored_crc) = gateway.logs.checksum(&attempt.folder).await?;
        if stored_crc != crc || bytesize.is_some_and(|bytes| bytes != stored_bytes) {
            gateway.logs.expect_resend(&attempt.folder).await?;
            let detail = "the stored log has another checksum; send it again from byte 0";
            return Err(Refusal::new(StatusCode::PRECONDITION_FAILED, detail));
        }
    }
    // A runner reports a job that it was told to stop as failed.
    let result = if *is_cancelled { "cancelled" } else { result };
    let reason = update.failure_reason.filter(|reason| !reason.is_empty() && result == "failure");
    let completion = Completion {
        outputs: gateway.store.outputs(&attempt.folder).await?.map(|outputs| outputs.to_string()),
        exit_code: update.exit_code.and_then(exit_code::signed),
        reason: reason.map(|reason| gitlab::failure_reason(&reason).to_owned()),
        ..completion(&attempt.token, result)
    };
    match complete(gateway, &admission.key, attempt, completion).await? {
        true => Ok(StatusCode::OK.into_response()),
        false => Err(Refusal::lost()),
    }
}

/// A last report for a job that has ended. The runner may have missed the answer to its first.
async fn repeat(gateway: &Gateway, token: &Secret, result: &str) -> Outcome {
    let caller = Caller::task(Rank::Runner, "job tokens");
    for result in [result, "cancelled"] {
        if gateway.attempts.complete(&caller, completion(token, result)).await? {
            return Ok(StatusCode::OK.into_response());
        }
    }
    Err(Refusal::lost())
}

/// Ends a job without its runner, with a line in its log. With no failure, it was cancelled.
pub async fn end_here(
    gateway: &Arc<Gateway>,
    caller: &Caller,
    attempt: &Attempt,
    failure: Option<Failure>,
) -> Outcome<()> {
    let (line, completion) = match failure {
        None => ("The job was cancelled.".to_owned(), completion(&attempt.token, "cancelled")),
        Some(Failure { reason, message }) => (
            format!("ERROR: {message}"),
            Completion {
                reason: Some(reason.to_owned()),
                message: Some(message),
                ..completion(&attempt.token, "failure")
            },
        ),
    };
    gateway.logs.append_line(&attempt.folder, &line).await?;
    complete(gateway, caller, attempt, completion).await.map(drop)
}

async fn complete(
    gateway: &Arc<Gateway>,
    caller: &Caller,
    attempt: &Attempt,
    completion: Completion,
) -> Outcome<bool> {
    let is_recorded = gateway.attempts.complete(caller, completion).await?;
    let (gateway, attempt) = (gateway.clone(), attempt.clone());
    tokio::spawn(async move {
        if let Err(error) = tidy(&gateway, &attempt).await {
            tracing::warn!(job = attempt.job, cause = %error, "cannot tidy up after a job");
        }
    });
    Ok(is_recorded)
}

/// Nothing is lost if this is left undone.
async fn tidy(gateway: &Gateway, attempt: &Attempt) -> std::io::Result<()> {
    if gateway.store.manifest(&attempt.folder).await?.is_some_and(|it| it.is_in_batch) {
        gateway.attempts.close_batch(&attempt.token).await;
    }
    gateway.logs.merge(&attempt.folder).await
}
