//! Questions about a workflow's `on`. They store nothing and name no project, so any client key may ask.

use jiff::Timestamp;
use serde::Deserialize;
use tokio_postgres::types::Type;
use utoipa::ToSchema;

use super::openapi::shapes;
use super::{Answer, Key, json, relay};
use crate::serve::State;
use crate::serve::database::{sliced, text};
use crate::serve::input::{Object, Raw, Text, Time};
use crate::serve::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"workflow": "on: push", "context": {"github": {"event_name": "push"}}})))]
pub struct Triggered {
    /// The file's text.
    workflow: Text,
    /// The context that you would submit. It must have `github.event_name`.
    context: Raw,
}

/// Say whether an event starts a GitHub workflow
#[utoipa::path(post, path = "/v1/triggered", tag = "client", request_body = Triggered,
    responses((status = 200, description = "Whether the workflow starts, and why or why not", body = shapes::Verdict)))]
pub async fn triggered(app: State, key: Key, Object(body): Object<Triggered>) -> Answer {
    const SQL: &str =
        sliced!("SELECT json_send(to_json(t)), 0 FROM legwork.keyed_triggered($1, $2, $3::json) t");
    let (secret, workflow, context) = (key.expose(), body.workflow.as_str(), body.context.as_str());
    let values = [text(&secret), text(&workflow), text(&context)];
    let answer = app.database.answer(&key, SQL, &values, ["", ""]).await;
    let answer = answer.map_err(Problem::of_call_with_json)?;
    answer.map(|it| json(it.bytes)).ok_or_else(|| Problem::internal("triggered gave no row"))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"workflow": "on: {schedule: [{cron: '0 3 * * *'}]}"})))]
pub struct Schedules {
    /// The file's text.
    workflow: Text,
    /// The answer has the first due time later than this. By default, the present time.
    #[schema(value_type = Option<String>, format = DateTime)]
    after: Option<Time>,
}

/// Say when each schedule of a GitHub workflow is next due
#[utoipa::path(post, path = "/v1/schedules", tag = "client", request_body = Schedules,
    responses((status = 200, description = "A row for each schedule, in the file's order", body = shapes::DueTimes)))]
pub async fn schedules(app: State, key: Key, Object(body): Object<Schedules>) -> Answer {
    const SQL: &str = sliced!(
        "SELECT json_send(json_build_object('schedules', coalesce(json_agg(s), '[]'))), 0 ",
        "FROM legwork.keyed_schedules($1, $2, to_timestamp($3)) s"
    );
    let after = body.after.map(|Time(after)| after);
    if let Some(after) = after.filter(|after| *after < Timestamp::UNIX_EPOCH) {
        return Err(Problem::invalid(format!("after is {after}; expected a time from 1970 on")));
    }
    let (workflow, after) = (body.workflow.as_str(), after.map(Timestamp::as_second));
    relay(&app, &key, SQL, &[text(&key.expose()), text(&workflow), (&after, Type::INT8)]).await
}
