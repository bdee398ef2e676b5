//! Which files a workflow still needs. This stores nothing and names no project, so any client key may ask.

use serde::Deserialize;
use utoipa::ToSchema;

use super::openapi::shapes;
use super::{Answer, Key, json};
use crate::serve::State;
use crate::serve::database::{sliced, text};
use crate::serve::input::{Object, Raw, Text};
use crate::serve::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"workflow": "include: ci/test.yml", "dialect": "gitlab"})))]
pub struct FileQuestion {
    /// The file's text.
    workflow: Text,
    /// `github`, which is the default, or `gitlab`.
    #[schema(value_type = Option<String>, pattern = "^(github|gitlab|steps)$")]
    dialect: Option<Text>,
    /// The context that you will submit, with the `files` that you have fetched so far.
    context: Option<Raw>,
}

/// List the reusable workflows or includes that you still have to fetch
#[utoipa::path(post, path = "/v1/missing-files", tag = "client", request_body = FileQuestion,
    responses((status = 200, description = "The missing files, in the order in which the file names them", body = shapes::MissingFiles)))]
pub async fn missing_files(app: State, key: Key, Object(body): Object<FileQuestion>) -> Answer {
    const SQL: &str = sliced!(
        "SELECT json_send(json_build_object('files', coalesce(json_agg(f), '[]'))), 0 ",
        "FROM legwork.keyed_missing_files($1, $2, $3, $4::json) f"
    );
    let (secret, workflow) = (key.expose(), body.workflow.as_str());
    let dialect = body.dialect.as_ref().map(Text::as_str);
    let context = body.context.as_ref().map(Raw::as_str);
    let values = [text(&secret), text(&workflow), text(&dialect), text(&context)];
    let answer = app.database.answer(&key, SQL, &values, ["", ""]).await;
    let answer = answer.map_err(Problem::of_call_with_json)?;
    answer.map(|it| json(it.bytes)).ok_or_else(|| Problem::internal("missing_files gave no row"))
}
