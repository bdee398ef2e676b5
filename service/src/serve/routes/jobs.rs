//! Reading and steering single jobs, with a client key.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::openapi::shapes;
use super::runs::send_json;
use super::{Answer, Key, act, show};
use crate::serve::State;
use crate::serve::database::{sliced, text};
use crate::serve::input::{Id, Nothing, Object, Raw};

/// Read a job and its attempts
#[utoipa::path(get, path = "/v1/jobs/{id}", operation_id = "read_job", tag = "client", params(Id),
    responses((status = 200, description = "The job", body = shapes::JobWithAttempts)))]
pub async fn read(app: State, key: Key, id: Id) -> Answer {
    show(&app, sliced!("SELECT json_send(legwork.keyed_job($1, $2)), 0"), &key, &id).await
}

/// Say what a job waits for, or why it ended as it did
#[utoipa::path(get, path = "/v1/jobs/{id}/why", tag = "client", params(Id),
    responses((status = 200, description = "One sentence", body = shapes::Why)))]
pub async fn why(app: State, key: Key, id: Id) -> Answer {
    let sql = sliced!("SELECT json_send(json_build_object('why', legwork.keyed_why($1, $2))), 0");
    show(&app, sql, &key, &id).await
}

/// Cancel a job, or reject one that waits for approval
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "client", params(Id),
    responses((status = 204, description = "The job has ended, or was told to stop")))]
pub async fn cancel_job(app: State, key: Key, id: Id, _: Object<Nothing>) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_cancel_job($1, $2)", &key, &id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Play {
    /// An object of names and values. Only a manual GitLab job takes variables.
    variables: Option<Raw>,
}

/// Approve a manual job, or start a delayed job early
#[utoipa::path(post, path = "/v1/jobs/{id}/play", tag = "client", params(Id), request_body = Option<Play>,
    responses((status = 204, description = "The job is queued")))]
pub async fn play(app: State, key: Key, id: Id, Object(body): Object<Play>) -> Answer<StatusCode> {
    let sql = "SELECT legwork.keyed_play($1, $2, $3::json)";
    let variables = body.variables.as_ref().map(Raw::as_str);
    send_json(&app, &key, sql, &[text(&key.expose()), id.parameter(), text(&variables)]).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run one job again
#[utoipa::path(post, path = "/v1/jobs/{id}/rerun", tag = "client", params(Id),
    responses((status = 204, description = "The job will run again")))]
pub async fn rerun_job(app: State, key: Key, id: Id, _: Object<Nothing>) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_rerun_job($1, $2)", &key, &id).await
}
