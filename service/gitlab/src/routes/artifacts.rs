//! A job uploads its own artifacts, and downloads those of its dependencies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use futures_util::stream;
use legwork_service::serve::guard;
use legwork_service::serve::problem::Problem;
use multer::Multipart;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::access::{self, Holding};
use super::{Outcome, Refusal, State, TRANSFER_BYTES, attachment, dotenv};
use crate::attempts::Answer;
use crate::store::{Kind, Writer};
use crate::{Gateway, job};

/// The form's parser keeps all that it has not understood yet, so that is bounded.
const UNPARSED_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Query {
    artifact_type: Option<String>,
    expire_in: Option<String>,
}

pub async fn upload(gateway: State, Path(job): Path<i64>, request: Request) -> Outcome {
    let (parts, mut body) = request.into_parts();
    let outcome = store(&gateway, job, &parts, &mut body).await;
    access::after_body(&gateway, body, outcome).await
}

async fn store(gateway: &Gateway, job: i64, parts: &Parts, body: &mut Body) -> Outcome {
    let Holding { attempt, admission, .. } = access::own_job(gateway, parts, job).await?;
    admission.key.make_room_for_answer(TRANSFER_BYTES).await.map_err(Problem::no_room_for_body)?;
    let _alive = gateway.attempts.keep_alive(&attempt.token);
    let Query { artifact_type, expire_in } = access::query(parts)?;
    let kind =
        artifact_type.filter(|name| !name.is_empty()).map(|name| kind_named(&name)).transpose()?;
    let manifest = gateway.store.manifest(&attempt.folder).await?.unwrap_or_default();
    let expiry =
        expire_in.and_then(|it| job::expiry_seconds(&it)).unwrap_or(manifest.expiry_seconds);
    let mut writer = gateway.store.begin_artifact(&attempt.folder, expiry);
    let kind_in_form = read_form(gateway, parts, body, &mut writer).await?;
    let kind = kind.or(kind_in_form).unwrap_or(Kind::ARCHIVE);

    // The upload may have outlasted the job. In an outage it is kept, so that it need not come again.
    if matches!(gateway.attempts.heartbeat(&attempt.token).await, Ok(Answer::Lost)) {
        return Err(Refusal::lost());
    }
    if kind == Kind::DOTENV {
        let upload = writer.if_small().ok_or_else(|| too_large("a dotenv report", "64 KiB"))?;
        let outputs = dotenv::outputs(upload, &gateway.secrets.granted(&manifest.source))
            .map_err(|error| Refusal::bad_request(format!("dotenv: {error:#}")))?;
        gateway.store.save_outputs(&attempt.folder, &outputs).await?;
    }
    gateway.store.keep_artifact(&attempt.folder, kind, writer).await?;
    Ok((StatusCode::CREATED, Json(json!({"id": job}))).into_response())
}

/// Writes the part `file`, and gives the type of artifact if the form names one, before or after it.
async fn read_form(
    gateway: &Gateway,
    parts: &Parts,
    body: &mut Body,
    writer: &mut Writer,
) -> Outcome<Option<Kind>> {
    let boundary = access::header(parts, "content-type").map(multer::parse_boundary);
    let Some(Ok(boundary)) = boundary else { return Err(malformed()) };
    let unparsed = Arc::new(AtomicUsize::new(0));
    let pieces = stream::unfold((body, unparsed.clone()), |(body, unparsed)| async move {
        let piece = timeout(gateway.app.read_timeout, guard::next_part(body)).await;
        let piece = match piece {
            Ok(None) => return None,
            Ok(Some(Ok(piece))) => match unparsed.fetch_add(piece.len(), Ordering::Relaxed) {
                ..=UNPARSED_BYTES => Ok(piece),
                _ => Err(Broken::Form),
            },
            Ok(Some(Err(_))) | Err(_) => Err(Broken::Connection),
        };
        Some((piece, (body, unparsed)))
    });
    let (mut form, mut kind, mut has_file) = (Multipart::new(pieces, boundary), None, false);
    while let Some(mut field) = form.next_field().await.map_err(refusal)? {
        match field.name() {
            Some("file") if !std::mem::replace(&mut has_file, true) => {
                while let Some(piece) = field.chunk().await.map_err(refusal)? {
                    unparsed.store(0, Ordering::Relaxed);
                    if writer.size() + piece.len() as u64 > gateway.artifact_bytes {
                        let limit = format!("{} MiB", gateway.artifact_bytes >> 20);
                        return Err(too_large("an artifact", &limit));
                    }
                    writer.write(&piece).await?;
                }
            }
            Some("file") => return Err(malformed()),
            Some("artifact_type") => {
                kind = Some(kind_named(&field.text().await.map_err(refusal)?)?)
            }
            _ => {}
        }
    }
    if has_file { Ok(kind) } else { Err(malformed()) }
}

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error("the body stopped coming")]
    Connection,
    #[error("the body is no form")]
    Form,
}

fn refusal(error: multer::Error) -> Refusal {
    match error {
        multer::Error::StreamReadFailed(cause)
            if matches!(cause.downcast_ref(), Some(Broken::Connection)) =>
        {
            access::too_slow()
        }
        _ => malformed(),
    }
}

fn malformed() -> Refusal {
    Refusal::bad_request("expected a whole multipart form, with one part named file")
}

fn too_large(what: &str, limit: &str) -> Refusal {
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("{what} may have {limit} at most"))
}

fn kind_named(name: &str) -> Outcome<Kind> {
    Kind::named(name).map_err(Refusal::bad_request)
}

pub async fn download(gateway: State, Path(dependency): Path<i64>, request: Request) -> Outcome {
    let (parts, _) = request.into_parts();
    let holding = access::holding(&gateway, &parts, &access::job_token(&parts)?).await?;
    let Holding { attempt, admission, .. } = holding.ok_or_else(Refusal::lost)?;
    admission.key.make_room_for_answer(TRANSFER_BYTES).await.map_err(Problem::no_room_for_body)?;
    let mut manifest = gateway.store.manifest(&attempt.folder).await?.unwrap_or_default();
    let archive = manifest.dependencies.remove(&dependency).ok_or_else(|| {
        Refusal::new(
            StatusCode::FORBIDDEN,
            format!("job {dependency} is no dependency of this job"),
        )
    })?;
    let missing =
        || Refusal::new(StatusCode::NOT_FOUND, format!("job {dependency} has no artifacts"));
    let file = gateway.store.read_artifact(&archive.ok_or_else(missing)?).await?;
    let held = (admission, gateway.attempts.keep_alive(&attempt.token));
    Ok(attachment(Kind::ARCHIVE, file.ok_or_else(missing)?, held))
}
