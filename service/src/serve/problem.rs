//! The error that clients see, as `application/problem+json`, and how SQLSTATEs map to it.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::database::Failure;
use super::limits::NoRoom;

pub const MEDIA_TYPE: &str = "application/problem+json";
/// A message may quote the request, which can be far longer.
const DETAIL_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
    mistakes: Vec<Mistake>,
    cause: Option<Cause>,
}

/// A mistake in a workflow, in a file that it calls or includes, or in a list of steps.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Mistake {
    /// The file's name in the context's `files`, or null for the submitted file.
    #[schema(required = true)]
    file: Option<String>,
    #[schema(required = true, minimum = 1)]
    line: Option<u32>,
    /// Counted in characters, from 1.
    #[schema(required = true, minimum = 1)]
    column: Option<u32>,
    #[schema(required = true)]
    job: Option<String>,
    message: String,
}

/// Why the service failed. It is logged, and never shown to the client.
#[derive(Clone, Debug)]
pub struct Cause(pub String);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct Document<'a> {
    title: &'a str,
    status: u16,
    /// What is wrong, and what would be accepted.
    detail: &'a str,
    /// The mistakes to show to the file's author. Absent if the rest of the request is at fault.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mistakes: Vec<Mistake>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let mut detail = detail.into();
        if detail.len() > DETAIL_BYTES {
            detail = format!("{}...", &detail[..detail.floor_char_boundary(DETAIL_BYTES)]);
        }
        Self { status, detail, mistakes: Vec::new(), cause: None }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn internal(cause: impl Into<String>) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the service failed; its log says why, under this request's id",
        )
        .because(cause.into())
    }

    /// An error that the extension raised. Its message was written for the caller.
    pub fn raised(sqlstate: &str, message: &str) -> Self {
        let status = match sqlstate {
            "28000" => StatusCode::UNAUTHORIZED,
            "42501" => StatusCode::FORBIDDEN,
            "P0002" => StatusCode::NOT_FOUND,
            // A conflict would tell a runner that its token is stale, and it would drop its result.
            "55000" if message.contains("ALTER EXTENSION legwork UPDATE") => {
                return Self::unavailable(message.to_owned());
            }
            "55000" => StatusCode::CONFLICT,
            _ if sqlstate.starts_with("22") || sqlstate == "54000" => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => return Self::internal(format!("{sqlstate}: {message}")),
        };
        Self::new(status, message)
    }

    /// The failure of a call in which Postgres parses JSON that the request brought.
    pub fn of_call_with_json(failure: Failure) -> Self {
        if failure.raised_by_extension().is_some() || !failure.refused_json() {
            return failure.into();
        }
        Self::invalid(
            "the request holds JSON that Postgres cannot store: \\u0000, half a surrogate pair, \
             a huge number or very deep nesting",
        )
    }

    pub fn no_room_for_body(no_room: NoRoom) -> Self {
        match no_room {
            NoRoom::Now => Self::no_room_now(),
            NoRoom::Ever { .. } => Self::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is more than the service's --buffer-size has room for",
            ),
        }
    }

    fn no_room_now() -> Self {
        let detail = "the service is busy with other large bodies and answers; try again shortly";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
            .because("no room came free; see --buffer-size".to_owned())
    }

    fn unavailable(cause: String) -> Self {
        let detail = "the database is down or busy; try again shortly";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).because(cause)
    }

    pub fn refuses_key(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }

    pub fn because(self, cause: String) -> Self {
        Self { cause: Some(Cause(cause)), ..self }
    }
}

/// Only what the extension raises can be the caller's fault.
impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        if let Some(error) = failure.raised_by_extension() {
            // Any other DETAIL is not for the client, since it may quote a row.
            let mistakes = error.detail().and_then(|detail| serde_json::from_str(detail).ok());
            let problem = Self::raised(error.code().code(), error.message());
            return Self { mistakes: mistakes.unwrap_or_default(), ..problem };
        }
        match failure {
            Failure::NoRoom(NoRoom::Now) => Self::no_room_now(),
            Failure::NoRoom(NoRoom::Ever { bytes, most }) => Self::invalid(format!(
                "the answer has {bytes} bytes, and the service's --buffer-size has room for {most}"
            )),
            _ if failure.is_passing() => Self::unavailable(failure.to_string()),
            _ => Self::internal(failure.to_string()),
        }
    }
}

/// A row that is not of the shape asked for.
impl From<tokio_postgres::Error> for Problem {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::internal(Failure::Call(error).to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or_default();
        let document = Document {
            title,
            status: self.status.as_u16(),
            detail: &self.detail,
            mistakes: self.mistakes,
        };
        let mut response =
            (self.status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(document))
                .into_response();
        let headers = response.headers_mut();
        match self.status {
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"))
            }
            _ => None,
        };
        if let Some(cause) = self.cause {
            response.extensions_mut().insert(cause);
        }
        response
    }
}
