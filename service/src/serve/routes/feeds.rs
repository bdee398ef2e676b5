//! What goes on across a client key's projects.

use axum::http::StatusCode;
use serde::Deserialize;
use tokio_postgres::types::Type;
use utoipa::IntoParams;

use super::openapi::shapes;
use super::{Answer, Key, json, relay};
use crate::serve::State;
use crate::serve::database::{sliced, text, texts};
use crate::serve::input::{Commas, Query, Text, Wait};
use crate::serve::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventsQuery {
    /// The cursor of the last event that you handled. Without one, you start at the oldest event.
    #[param(value_type = Option<String>)]
    after: Option<Text>,
    /// The most events to return. A short page is not the end; only an empty one is.
    #[param(minimum = 1, default = 1000)]
    max_events: Option<i32>,
    /// Only the events of these projects, with commas between their names.
    #[param(value_type = Option<String>)]
    projects: Option<Commas<String>>,
    /// Only the events of these runs, with commas between their ids.
    #[param(value_type = Option<String>)]
    runs: Option<Commas<i64>>,
    /// How many seconds to wait for an event, if there is none yet.
    #[serde(default)]
    #[param(value_type = Option<f64>, minimum = 0, maximum = 60)]
    wait: Wait,
}

/// List the changes to runs and jobs after a cursor
#[utoipa::path(get, path = "/v1/events", tag = "client", params(EventsQuery),
    responses((status = 200, description = "The events in order, or an empty list if none came in time", body = shapes::Events)))]
pub async fn events(app: State, key: Key, Query(query): Query<EventsQuery>) -> Answer {
    const SQL: &str =
        sliced!("SELECT json_send(json_agg(e)), 0 FROM legwork.keyed_events($1, $2, $3, $4, $5) e");
    let secret = key.expose();
    let after = query.after.as_ref().map(Text::as_str);
    let max_events = query.max_events.unwrap_or(1000);
    let projects = query.projects.map(|names| names.0);
    let runs = query.runs.map(|ids| ids.0);
    let mut pace = app.paces.until(query.wait.deadline(), &key.secret);
    loop {
        let values = [
            text(&secret),
            text(&after),
            (&max_events as _, Type::INT4),
            texts(&projects),
            (&runs as _, Type::INT8_ARRAY),
        ];
        let page = app.database.answer(&key, SQL, &values, [r#"{"events":"#, "}"]).await;
        let page = page.map_err(Problem::from).map_err(|mut problem| {
            // The only conflict here is a cursor that the feed cannot go on from.
            if problem.status == StatusCode::CONFLICT {
                problem.status = StatusCode::GONE;
            }
            problem
        })?;
        match page {
            Some(page) => return Ok(json(page.bytes)),
            None if pace.pause(&app.stopping).await => {}
            None => return Ok(json(r#"{"events":[]}"#)),
        }
    }
}

/// Get a cursor from which only later events follow
#[utoipa::path(get, path = "/v1/events/head", tag = "client",
    responses((status = 200, description = "A cursor to pass as `after`", body = shapes::Head)))]
pub async fn events_head(app: State, key: Key) -> Answer {
    let sql =
        sliced!("SELECT json_send(json_build_object('cursor', legwork.keyed_events_head($1))), 0");
    relay(&app, &key, sql, &[text(&key.expose())]).await
}

/// Count the jobs that could start now, by project and label set
#[utoipa::path(get, path = "/v1/demand", tag = "client",
    responses((status = 200, description = "The rows of the `demand` view", body = shapes::Demands)))]
pub async fn demand(app: State, key: Key) -> Answer {
    let sql = sliced!(
        "SELECT json_send(json_build_object('demand', coalesce(json_agg(d), '[]'))), 0 ",
        "FROM legwork.keyed_demand($1) d"
    );
    relay(&app, &key, sql, &[text(&key.expose())]).await
}
