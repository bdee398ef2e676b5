//! The table of routes. Answers that Postgres wrote as JSON are passed on as text.

mod feeds;
mod files;
mod jobs;
mod openapi;
pub mod operations;
mod runners;
mod runs;
mod triggers;

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::database::{Parameter, text};
use super::guard::{self, guard};
use super::input::Id;
use super::limits::{Caller, Rank};
use super::problem::Problem;
use super::{App, logging};

type Key = Extension<guard::Key>;
type Answer<T = Response> = Result<T, Problem>;

pub fn router(app: &Arc<App>) -> anyhow::Result<Router> {
    let for_heartbeats = OpenApiRouter::new()
        .routes(routes!(runners::heartbeat))
        .route_layer(from_fn_with_state((app.clone(), Rank::Heartbeat), guard));
    let for_runners = OpenApiRouter::new()
        .routes(routes!(runners::claim))
        .routes(routes!(runners::claim_job))
        .routes(routes!(runners::release))
        .routes(routes!(runners::complete))
        .routes(routes!(runners::complete_many))
        .routes(routes!(runners::next))
        .routes(routes!(runs::start_child))
        .route_layer(from_fn_with_state((app.clone(), Rank::Runner), guard));
    let for_clients = OpenApiRouter::new()
        .routes(routes!(runs::submit, runs::list))
        .routes(routes!(runs::read, runs::delete))
        .routes(routes!(runs::submission))
        .routes(routes!(runs::timeline))
        .routes(routes!(runs::estimate))
        .routes(routes!(runs::approve))
        .routes(routes!(runs::cancel))
        .routes(routes!(runs::rerun))
        .routes(routes!(runs::add_step))
        .routes(routes!(runs::seal))
        .routes(routes!(jobs::read))
        .routes(routes!(jobs::why))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(jobs::play))
        .routes(routes!(jobs::rerun_job))
        .routes(routes!(triggers::triggered))
        .routes(routes!(triggers::schedules))
        .routes(routes!(files::missing_files))
        .routes(routes!(feeds::events))
        .routes(routes!(feeds::events_head))
        .routes(routes!(feeds::demand))
        .route_layer(from_fn_with_state((app.clone(), Rank::Client), guard));
    let (router, document) = OpenApiRouter::with_openapi(openapi::base())
        .merge(for_runners)
        .merge(for_heartbeats)
        .merge(for_clients)
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::readyz))
        .routes(routes!(operations::metrics))
        .split_for_parts();
    let document = Bytes::from(openapi::finish(document).to_json()?);
    Ok(router
        .route("/openapi.json", get(async move || json(document)))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "see the Allow header")
        })
        .layer(from_fn_with_state(app.clone(), logging::observe))
        .with_state(app.clone()))
}

fn json(text: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], text.into())
        .into_response()
}

/// A route that takes only an id, and changes something.
async fn act(app: &App, sql: &'static str, key: &Key, id: &Id) -> Answer<StatusCode> {
    app.database.rows(key, sql, &[text(&key.expose()), id.parameter()]).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A route that takes only an id, and answers with the JSON of a `sliced!` query.
async fn show(app: &App, sql: &'static str, key: &Key, id: &Id) -> Answer {
    relay(app, key, sql, &[text(&key.expose()), id.parameter()]).await
}

async fn relay(app: &App, caller: &Caller, sql: &'static str, values: &[Parameter<'_>]) -> Answer {
    let answer = app.database.answer(caller, sql, values, ["", ""]).await?;
    answer
        .map(|answer| json(answer.bytes))
        .ok_or_else(|| Problem::internal(format!("no row came from: {sql}")))
}
