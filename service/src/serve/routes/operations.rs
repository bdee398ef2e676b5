//! Probes and metrics, which need no key and name no project.

use axum::http::header;
use axum::response::IntoResponse;

use super::Answer;
use crate::serve::State;
use crate::serve::limits::{Caller, Rank};

/// Say whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations",
    responses((status = 200, description = "The process is alive", body = String, content_type = "text/plain")))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Say whether the database answers and takes writes
#[utoipa::path(get, path = "/readyz", tag = "operations",
    responses((status = 200, description = "The database is ready", body = String, content_type = "text/plain")))]
pub async fn readyz(app: State) -> Answer<&'static str> {
    let caller = Caller::task(Rank::Runner, "readiness");
    app.database.check_writable(&caller).await?;
    app.database.rows(&caller, "SELECT legwork.version()", &[]).await?;
    Ok("ok\n")
}

/// Read the metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "The metrics, as OpenMetrics text", body = String, content_type = "application/openmetrics-text")))]
pub async fn metrics(app: State) -> Answer {
    let text = crate::serve::metrics::scrape(&app).await?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    )
        .into_response())
}
