//! What a client key may read: the logs and artifacts of its projects' jobs.

use axum::body::Bytes;
use axum::extract::{Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{StreamExt, TryStreamExt, stream};
use legwork_service::log_text::LogText;
use legwork_service::serve::database::text;
use legwork_service::serve::guard::{self, Admission};
use legwork_service::serve::limits::{Rank, Secret};
use legwork_service::serve::problem::Problem;
use serde::Deserialize;
use tokio_postgres::types::Type;

use super::refusal::store_failed;
use super::{State, TRANSFER_BYTES, access, attachment, streamed};
use crate::Gateway;
use crate::store::{ByteStream, Kind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    /// The latest by default.
    attempt: Option<i32>,
    offset: Option<u64>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// An attempt that the key may see.
struct Found {
    number: i32,
    folder: object_store::path::Path,
    is_running: bool,
    query: Query,
    admission: Admission,
}

pub async fn log(gateway: State, Path(job): Path<i64>, request: Request) -> Response {
    answer(read_log(&gateway, job, &request.into_parts().0).await)
}

pub async fn artifact(gateway: State, Path(job): Path<i64>, request: Request) -> Response {
    answer(read_artifact(&gateway, job, &request.into_parts().0).await)
}

/// Asks a browser for a login, whose password is the key.
fn answer(outcome: Result<Response, Problem>) -> Response {
    let mut response = outcome.into_response();
    if response.status() == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static("Basic realm=\"a client key as the password\"");
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}

async fn read_log(gateway: &Gateway, job: i64, parts: &Parts) -> Result<Response, Problem> {
    let Found { number, folder, is_running, query, admission } = find(gateway, job, parts).await?;
    let offset = query.offset.unwrap_or(0);
    let bytes = if is_running {
        gateway.logs.read_news(&folder, offset).await
    } else if gateway.store.manifest(&folder).await.map_err(store_failed)?.is_some() {
        gateway.logs.read(&folder, offset).await
    } else {
        return Err(not_found(format!(
            "attempt {number} of job {job} did not run through this gateway"
        )));
    };
    let bytes = bytes.map_err(store_failed)?;
    let is_browser = access::header(parts, "accept").is_some_and(|it| it.contains("text/html"));
    let headers = [
        ("content-type", "text/plain; charset=utf-8"),
        ("x-content-type-options", "nosniff"),
        ("cache-control", "no-store"),
        ("legwork-log", if is_running { "open" } else { "complete" }),
    ];
    let body = streamed(if is_browser { as_plain_text(bytes) } else { bytes }, admission);
    Ok((headers, [("legwork-attempt", number.to_string())], body).into_response())
}

fn as_plain_text(log: ByteStream) -> ByteStream {
    let mut text = LogText::without_colours();
    let show = move |bytes: Option<Bytes>| match bytes {
        Some(bytes) => Bytes::from(text.push(&bytes)),
        None => Bytes::from(text.finish()),
    };
    log.map_ok(Some).chain(stream::iter([Ok(None)])).map_ok(show).boxed()
}

async fn read_artifact(gateway: &Gateway, job: i64, parts: &Parts) -> Result<Response, Problem> {
    let Found { number, folder, query, admission, .. } = find(gateway, job, parts).await?;
    let kind =
        query.kind.as_deref().map_or(Ok(Kind::ARCHIVE), Kind::named).map_err(Problem::invalid)?;
    let artifact = gateway.store.artifact(&folder, kind).await.map_err(store_failed)?;
    let artifact = artifact.ok_or_else(|| {
        not_found(format!(
            "attempt {number} of job {job} has no artifact of the type {}",
            kind.name
        ))
    })?;
    let file = gateway.store.read_artifact(&artifact).await.map_err(store_failed)?;
    let file = file.ok_or_else(|| not_found(format!("the artifacts of job {job} have expired")))?;
    Ok(attachment(kind, file, admission))
}

async fn find(gateway: &Gateway, job: i64, parts: &Parts) -> Result<Found, Problem> {
    let (app, secret) =
        (&gateway.app, password(parts).map_or_else(|| guard::bearer(&parts.headers), Ok)?);
    let admission = guard::admit(app, Rank::Client, secret, parts, Some(0)).await?;
    let query: Query =
        serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).map_err(|_| {
            Problem::invalid("expected only attempt and offset, as whole numbers, and type")
        })?;
    let key = &admission.key;
    let sql = "SELECT number, folder, is_running, is_unfinished FROM legwork.keyed_attempt_folder($1, $2, $3)";
    let secret = key.expose();
    let parameters = [text(&secret), (&job, Type::INT8), (&query.attempt, Type::INT4)];
    let row = app.database.row(key, sql, &parameters).await.inspect_err(|problem| {
        if problem.refuses_key() {
            app.known_keys.forget(&key.secret);
        }
    })?;
    let (number, is_running, is_unfinished): (i32, bool, bool) =
        (row.try_get(0)?, row.try_get(2)?, row.try_get(3)?);
    let Some(folder) = row.try_get::<_, Option<&str>>(1)? else {
        let what = match query.attempt {
            Some(number) => format!("attempt {number} of job {job}"),
            None => format!("job {job}"),
        };
        return Err(match is_unfinished && query.attempt.is_none_or(|number| number > 0) {
            true => Problem::new(StatusCode::CONFLICT, format!("{what} has not started yet")),
            false => not_found(format!("{what} never started")),
        });
    };
    key.make_room_for_answer(TRANSFER_BYTES).await.map_err(Problem::no_room_for_body)?;
    Ok(Found { number, folder: folder.into(), is_running, query, admission })
}

fn password(parts: &Parts) -> Option<Secret> {
    let (scheme, login) = access::header(parts, "authorization")?.split_once(' ')?;
    let login = BASE64_STANDARD
        .decode(login.trim())
        .ok()
        .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    access::secret(str::from_utf8(&login).ok()?.split_once(':')?.1)
}

fn not_found(detail: String) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, detail)
}
