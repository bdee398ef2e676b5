//! JSON lines on stderr, and an id for each request. A line names the route, never the path,
//! a header or a body, so no key or token can reach the log.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Level;

use super::State;
use super::problem::Cause;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub fn start(level: Level) {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_max_level(level)
        .with_writer(std::io::stderr)
        .init();
}

pub async fn observe(app: State, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = request_id(&request);
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;

    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let status = response.status();
    app.metrics.count_request(route, status.as_u16());
    macro_rules! log {
        ($level:expr) => {
            tracing::event!(
                $level,
                request_id = id,
                %method,
                route,
                status = status.as_u16(),
                seconds = started.elapsed().as_secs_f64(),
                cause = response.extensions().get::<Cause>().map(|cause| &cause.0),
                "request"
            )
        };
    }
    let changes_a_run = matches!(method, Method::POST | Method::DELETE)
        && (route.starts_with("/v1/runs") || route.starts_with("/v1/jobs"));
    if status.is_server_error() {
        log!(Level::ERROR);
    } else if status.is_client_error() || changes_a_run {
        log!(Level::INFO);
    } else {
        log!(Level::DEBUG);
    }
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

/// The caller's own, if it is a plain word, so that one id can follow a request through a proxy.
fn request_id(request: &Request) -> String {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len())
            && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned)
}
