//! Registering a runner. Its token is a key from `add_runner`, so these only check it.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use legwork_service::serve::database::text;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Outcome, State, access};
use crate::job::number_for;

#[derive(Deserialize)]
struct Fields {
    token: Option<String>,
}

pub async fn verify(gateway: State, request: Request) -> Outcome<Json<Value>> {
    let (parts, body) = request.into_parts();
    let Fields { token } = access::fields(&gateway, &parts, body).await?;
    let admission = access::runner(&gateway, &parts, token.as_deref()).await?;
    let (key, sql) = (&admission.key, "SELECT name FROM legwork.keyed_reach($1)");
    let name: String = gateway.app.database.value(key, sql, &[text(&key.expose())]).await?;
    Ok(Json(json!({"id": number_for(&name), "token": key.expose()})))
}

pub async fn register(gateway: State, request: Request) -> Outcome<(StatusCode, Json<Value>)> {
    Ok((StatusCode::CREATED, verify(gateway, request).await?))
}

/// Other machines may share the key, so it stays until `revoke_key`.
pub async fn unregister(gateway: State, request: Request) -> Outcome<StatusCode> {
    verify(gateway, request).await.map(|_| StatusCode::NO_CONTENT)
}
