//! Submitting, reading and steering runs. All but `start_child` take a client key.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use utoipa::{IntoParams, ToSchema};

use super::openapi::shapes;
use super::{Answer, Key, act, relay, show};
use crate::serve::database::{Parameter, sliced, text};
use crate::serve::input::{Id, Nothing, Object, Query, Raw, Text};
use crate::serve::problem::Problem;
use crate::serve::{App, State};

/// For a GitHub or GitLab file, give `workflow`, and optionally `dialect` and `context`.
/// For a list of steps, give `spec`, and optionally `sealed`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "project": "sample",
    "workflow": "on: push\njobs: {test: {runs-on: linux, steps: [{run: make test}]}}"
})))]
pub struct Submission {
    #[schema(value_type = String, min_length = 1, max_length = 255)]
    project: Text,
    /// The file's text.
    workflow: Option<Text>,
    /// `github`, which is the default, or `gitlab`.
    #[schema(value_type = Option<String>, pattern = "^(github|gitlab|steps)$")]
    dialect: Option<Text>,
    context: Option<Raw>,
    /// The document that lists the steps.
    spec: Option<Raw>,
    /// If false, you can add more steps until you seal the run.
    sealed: Option<bool>,
    /// Any text that makes the call safe to repeat: the same project and text give the same run.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    request: Option<Text>,
    /// If true, the run does not start until it is approved.
    hold: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Submitted {
    id: i64,
}

/// Submit a workflow, a pipeline or a list of steps
#[utoipa::path(post, path = "/v1/runs", tag = "client", request_body = Submission,
    responses((status = 201, description = "The run's id", body = Submitted,
        headers(("Location" = String, description = "The path at which to read the run")))))]
pub async fn submit(app: State, key: Key, Object(body): Object<Submission>) -> Answer {
    let (secret, project, request) =
        (key.expose(), body.project.as_str(), body.request.as_ref().map(Text::as_str));
    let hold: Parameter = (&body.hold, Type::BOOL);
    let id = match &body {
        Submission {
            workflow: Some(workflow), dialect, context, spec: None, sealed: None, ..
        } => {
            let sql = "SELECT legwork.keyed_submit($1, $2, $3, $4, $5::json, $6, $7)";
            let workflow = workflow.as_str();
            let dialect = dialect.as_ref().map_or("github", Text::as_str);
            let context = context.as_ref().map_or("{}", Raw::as_str);
            let values = [
                text(&secret),
                text(&project),
                text(&workflow),
                text(&dialect),
                text(&context),
                text(&request),
                hold,
            ];
            send_json(&app, &key, sql, &values).await?.try_get(0)?
        }
        Submission { spec: Some(spec), sealed, workflow: None, dialect, context: None, .. }
            if dialect.as_ref().is_none_or(|dialect| dialect.as_str() == "steps") =>
        {
            let sql = "SELECT legwork.keyed_submit_steps($1, $2, $3::jsonb, $4, $5, $6)";
            let (spec, sealed) = (spec.as_str(), sealed.unwrap_or(true));
            let values = [
                text(&secret),
                text(&project),
                text(&spec),
                (&sealed, Type::BOOL),
                text(&request),
                hold,
            ];
            send_json(&app, &key, sql, &values).await?.try_get(0)?
        }
        _ => {
            return Err(Problem::invalid(
                "expected either workflow, with dialect and context, or spec, with sealed",
            ));
        }
    };
    Ok((
        StatusCode::CREATED,
        [(header::LOCATION, format!("/v1/runs/{id}"))],
        Json(Submitted { id }),
    )
        .into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StartChild {
    /// The token of the GitLab trigger job that this runner holds.
    token: Text,
    /// The text of the downstream pipeline.
    workflow: Text,
    context: Option<Raw>,
    /// The project that gets the new run. By default, the trigger job's own project.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    project: Option<Text>,
}

/// Submit the pipeline that a trigger job starts, after which the runner no longer holds that job
#[utoipa::path(post, path = "/v1/start-child", tag = "runner", request_body = StartChild,
    responses((status = 201, description = "The new run's id. The same token gives the same run", body = Submitted)))]
pub async fn start_child(app: State, key: Key, Object(body): Object<StartChild>) -> Answer {
    let sql = "SELECT legwork.keyed_start_child($1, $2, $3, $4::json, $5)";
    let (secret, token, workflow) = (key.expose(), body.token.as_str(), body.workflow.as_str());
    let (context, project) =
        (body.context.as_ref().map(Raw::as_str), body.project.as_ref().map(Text::as_str));
    let values = [text(&secret), text(&token), text(&workflow), text(&context), text(&project)];
    let id = send_json(&app, &key, sql, &values).await?.try_get(0)?;
    Ok((StatusCode::CREATED, Json(Submitted { id })).into_response())
}

/// A call that casts a part of the request to JSON.
pub(super) async fn send_json(
    app: &App,
    key: &Key,
    sql: &'static str,
    values: &[Parameter<'_>],
) -> Answer<Row> {
    let mut rows = app.database.rows(key, sql, values).await.map_err(Problem::of_call_with_json)?;
    rows.pop().ok_or_else(|| Problem::internal(format!("no row came from: {sql}")))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunsQuery {
    #[param(value_type = Option<String>)]
    project: Option<Text>,
    #[param(value_type = Option<String>, pattern = "^(queued|running|manual|success|failure|cancelled|skipped|)$")]
    status: Option<Text>,
    /// Only the runs that have exactly this `ref`, such as `refs/heads/main`.
    #[param(value_type = Option<String>)]
    r#ref: Option<Text>,
    /// For the next page, the id of the last run on the previous page.
    before: Option<i64>,
    /// The most runs to return. A page never has more than 1,000.
    #[param(minimum = 1, default = 100)]
    max_runs: Option<i32>,
}

/// List runs, newest first
#[utoipa::path(get, path = "/v1/runs", operation_id = "list_runs", tag = "client", params(RunsQuery),
    responses((status = 200, description = "One page of runs. An empty page is the end", body = shapes::Runs)))]
pub async fn list(app: State, key: Key, Query(query): Query<RunsQuery>) -> Answer {
    const SQL: &str = sliced!(
        "SELECT json_send(json_build_object('runs', coalesce(json_agg(r), '[]'))), 0 ",
        "FROM legwork.keyed_runs($1, $2, $3, $4, $5, $6) r"
    );
    let [project, status, reference] =
        [&query.project, &query.status, &query.r#ref].map(|it| it.as_ref().map(Text::as_str));
    let secret = key.expose();
    let values = [
        text(&secret),
        text(&project),
        text(&status),
        text(&reference),
        (&query.before, Type::INT8),
        (&query.max_runs, Type::INT4),
    ];
    relay(&app, &key, SQL, &values).await
}

/// Read a run and its jobs
#[utoipa::path(get, path = "/v1/runs/{id}", operation_id = "read_run", tag = "client", params(Id),
    responses((status = 200, description = "The run", body = shapes::Run)))]
pub async fn read(app: State, key: Key, id: Id) -> Answer {
    show(&app, sliced!("SELECT json_send(legwork.keyed_run($1, $2)), 0"), &key, &id).await
}

/// Read the file and the context that a run was submitted with
#[utoipa::path(get, path = "/v1/runs/{id}/submission", tag = "client", params(Id),
    responses((status = 200, description = "What was submitted", body = shapes::StoredSubmission)))]
pub async fn submission(app: State, key: Key, id: Id) -> Answer {
    show(&app, sliced!("SELECT json_send(legwork.keyed_submission($1, $2)), 0"), &key, &id).await
}

/// Draw a run's waiting and running time
#[utoipa::path(get, path = "/v1/runs/{id}/timeline", tag = "client", params(Id),
    responses((status = 200, description = "Lines of a bar chart", body = shapes::Timeline)))]
pub async fn timeline(app: State, key: Key, id: Id) -> Answer {
    let sql = sliced!(
        "SELECT json_send(json_build_object('timeline', ARRAY(SELECT legwork.keyed_timeline($1, $2)))), 0"
    );
    show(&app, sql, &key, &id).await
}

/// Read how long a run's jobs usually take, and when it is expected to end
#[utoipa::path(get, path = "/v1/runs/{id}/estimate", tag = "client", params(Id),
    responses((status = 200, description = "What history says", body = shapes::Estimate)))]
pub async fn estimate(app: State, key: Key, id: Id) -> Answer {
    show(&app, sliced!("SELECT json_send(legwork.keyed_estimate($1, $2)), 0"), &key, &id).await
}

/// Start a run that was submitted with `hold`
#[utoipa::path(post, path = "/v1/runs/{id}/approve", tag = "client", params(Id),
    responses((status = 204, description = "The run is no longer held")))]
pub async fn approve(app: State, key: Key, id: Id, _: Object<Nothing>) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_approve($1, $2)", &key, &id).await
}

/// Cancel a run
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", tag = "client", params(Id),
    responses((status = 204, description = "The run has ended, or its jobs were told to stop")))]
pub async fn cancel(app: State, key: Key, id: Id, _: Object<Nothing>) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_cancel($1, $2)", &key, &id).await
}

/// Erase a run, even while its jobs are running
#[utoipa::path(delete, path = "/v1/runs/{id}", operation_id = "delete_run", tag = "client", params(Id),
    responses((status = 204, description = "The run is erased")))]
pub async fn delete(app: State, key: Key, id: Id) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_delete_run($1, $2)", &key, &id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rerun {
    /// If false, every job is repeated.
    #[schema(default = true)]
    only_failed: Option<bool>,
    /// For a full re-run, newer texts of the reusable workflows, by name.
    files: Option<Raw>,
}

/// Repeat the failed and cancelled jobs of a run, or all its jobs
#[utoipa::path(post, path = "/v1/runs/{id}/rerun", tag = "client", params(Id), request_body = Option<Rerun>,
    responses((status = 204, description = "The jobs will run again")))]
pub async fn rerun(
    app: State,
    key: Key,
    id: Id,
    Object(body): Object<Rerun>,
) -> Answer<StatusCode> {
    let sql = "SELECT legwork.keyed_rerun($1, $2, $3, $4::json)";
    let (only_failed, files) =
        (body.only_failed.unwrap_or(true), body.files.as_ref().map(Raw::as_str));
    send_json(
        &app,
        &key,
        sql,
        &[text(&key.expose()), id.parameter(), (&only_failed, Type::BOOL), text(&files)],
    )
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"step": {"kind": "indexer", "ref": "main"}})))]
pub struct AddStep {
    step: Raw,
}

/// Append a step to a run that is not sealed
#[utoipa::path(post, path = "/v1/runs/{id}/steps", tag = "client", params(Id), request_body = AddStep,
    responses((status = 204, description = "The step was added")))]
pub async fn add_step(
    app: State,
    key: Key,
    id: Id,
    Object(body): Object<AddStep>,
) -> Answer<StatusCode> {
    let sql = "SELECT legwork.keyed_add_step($1, $2, $3::jsonb)";
    send_json(&app, &key, sql, &[text(&key.expose()), id.parameter(), text(&body.step.as_str())])
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Say that no more steps will be added, so that the run can end
#[utoipa::path(post, path = "/v1/runs/{id}/seal", tag = "client", params(Id),
    responses((status = 204, description = "The run is sealed")))]
pub async fn seal(app: State, key: Key, id: Id, _: Object<Nothing>) -> Answer<StatusCode> {
    act(&app, "SELECT legwork.keyed_seal_run($1, $2)", &key, &id).await
}
