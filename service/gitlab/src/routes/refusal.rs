//! An error as a runner reads it. A runner gives up on a 403, so only the database's own word that
//! a key or token is not valid becomes one, and never an outage.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use legwork_service::serve::problem::Problem;

pub struct Refusal {
    pub problem: Problem,
    /// The job is over, and its runner is to kill it.
    is_lost: bool,
}

impl Refusal {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Problem::new(status, detail).into()
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn lost() -> Self {
        let refusal = Self::new(StatusCode::FORBIDDEN, "the token does not hold this job");
        Self { is_lost: true, ..refusal }
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { problem, is_lost: false }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        store_failed(error).into()
    }
}

pub fn store_failed(error: std::io::Error) -> Problem {
    let detail = "the store of logs and artifacts failed; try again shortly";
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).because(error.to_string())
}

impl IntoResponse for Refusal {
    fn into_response(mut self) -> Response {
        if self.problem.refuses_key() {
            self.problem.status = StatusCode::FORBIDDEN;
        }
        // A runner shows this key in the job's log.
        let body = serde_json::json!({"message": self.problem.detail}).to_string();
        let mut response = self.problem.into_response().map(|_| Body::from(body));
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.is_lost {
            headers.insert("job-status", HeaderValue::from_static("failed"));
        }
        response
    }
}
