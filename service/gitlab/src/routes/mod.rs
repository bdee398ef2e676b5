//! The table of routes: GitLab's under `/api/v4`, and those for client keys under `/v1`.

mod access;
mod artifacts;
mod dotenv;
mod handout;
mod reading;
mod refusal;
mod reports;
mod runners;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, patch, post, put};
use futures_util::StreamExt;
use legwork_service::serve::problem::Problem;
use legwork_service::serve::{logging, operations};

use crate::Gateway;
use crate::store::{ByteStream, Kind};
use refusal::Refusal;

type State = axum::extract::State<Arc<Gateway>>;
type Outcome<T = Response> = Result<T, Refusal>;

/// About what one upload or download holds in memory.
const TRANSFER_BYTES: usize = 256 << 10;

pub fn router(gateway: Arc<Gateway>) -> Router {
    let app = gateway.app.clone();
    let operations = Router::new()
        .route("/healthz", get(operations::healthz))
        .route("/readyz", get(operations::readyz))
        .route("/metrics", get(operations::metrics))
        .with_state(app.clone());
    Router::new()
        .route("/api/v4/runners", post(runners::register).delete(runners::unregister))
        .route("/api/v4/runners/managers", delete(runners::unregister))
        .route("/api/v4/runners/verify", post(runners::verify))
        .route("/api/v4/jobs/request", post(handout::request))
        .route("/api/v4/jobs/{id}", put(reports::update))
        .route("/api/v4/jobs/{id}/trace", patch(reports::trace))
        .route("/api/v4/jobs/{id}/artifacts", post(artifacts::upload).get(artifacts::download))
        .route("/v1/jobs/{id}/log", get(reading::log))
        .route("/v1/jobs/{id}/artifacts", get(reading::artifact))
        .with_state(gateway)
        .merge(operations)
        .fallback(async || {
            let detail = "there is no such route; this is legwork's gateway for GitLab's runner";
            Problem::new(StatusCode::NOT_FOUND, detail)
        })
        .layer(from_fn_with_state(app, logging::observe))
}

/// `held` is kept until the last byte has gone.
fn streamed(bytes: ByteStream, held: impl Send + 'static) -> Body {
    Body::from_stream(bytes.inspect(move |piece| {
        let _held = &held;
        if let Err(error) = piece {
            tracing::error!(cause = %error, "the store failed in the middle of an answer");
        }
    }))
}

fn attachment(
    kind: Kind,
    (length, bytes): (u64, ByteStream),
    held: impl Send + 'static,
) -> Response {
    let media_type =
        if kind.format == "zip" { "application/zip" } else { "application/octet-stream" };
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", kind.file_name())),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    (headers, streamed(bytes, held)).into_response()
}
