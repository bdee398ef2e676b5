//! What a runner key may do.

use std::time::Instant;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::openapi::shapes;
use super::{Answer, Key, json};
use crate::serve::database::{sliced, text};
use crate::serve::gather::{self, COMPLETIONS_PER_CALL, Jobs};
use crate::serve::input::{ExitCode, Id, List, Object, Raw, Text, Wait, Whole};
use crate::serve::limits::Rank;
use crate::serve::polls;
use crate::serve::problem::Problem;
use crate::serve::{App, State};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The most jobs to claim.
    #[schema(value_type = Option<i32>, minimum = 1, default = 1)]
    max_jobs: Option<Whole>,
    /// Any text that makes the call safe to repeat: the same text gives the same jobs and tokens.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    request: Option<Text>,
    /// How many seconds to wait for a job, if there is none yet.
    #[serde(default)]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 60)]
    wait: Wait,
}

/// Claim the next jobs that this runner can take
#[utoipa::path(post, path = "/v1/claim", tag = "runner", request_body = Option<Claim>, responses(
    (status = 200, description = "At least one job", body = shapes::Claims),
    (status = 204, description = "No job came within `wait`"),
))]
pub async fn claim(app: State, key: Key, Object(body): Object<Claim>) -> Answer {
    let (deadline, max_jobs) = (body.wait.deadline(), body.max_jobs.map_or(1, i32::from));
    let request = body.request.as_ref().map(Text::as_str);
    // Boxed, so that a parked request does not carry room for a claim.
    let claim =
        || Box::pin(measured(&app, app.gathering.claim(&key, &key.secret, max_jobs, request)));
    let jobs = polls::until_claimed(&app, &key, deadline, claim).await?;
    Ok(jobs.map_or_else(|| StatusCode::NO_CONTENT.into_response(), json))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimJob {
    /// Any text that makes the call safe to repeat: the same text gives the same token.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    request: Option<Text>,
}

/// Claim the job that has this id
#[utoipa::path(post, path = "/v1/jobs/{id}/claim", tag = "runner", params(Id), request_body = Option<ClaimJob>,
    responses((status = 200, description = "The job", body = shapes::Claims)))]
pub async fn claim_job(app: State, key: Key, id: Id, Object(body): Object<ClaimJob>) -> Answer {
    let request = body.request.as_ref().map(Text::as_str);
    let claim = app.gathering.claim_job(&key, &key.secret, id.parameter(), request);
    let jobs = measured(&app, claim).await?;
    jobs.map(json).ok_or_else(|| Problem::new(StatusCode::CONFLICT, "the job cannot start now"))
}

/// Makes one claim, and gives the answer's JSON if it took any job.
async fn measured(
    app: &App,
    claim: impl Future<Output = Answer<Option<Jobs>>>,
) -> Answer<Option<Vec<u8>>> {
    let started = Instant::now();
    let jobs = claim.await?;
    app.metrics.claim_seconds.observe(started.elapsed().as_secs_f64());
    Ok(jobs.map(|jobs| claimed(app, jobs)))
}

fn claimed(app: &App, jobs: Jobs) -> Vec<u8> {
    jobs.waits.into_iter().for_each(|waited| app.metrics.job_wait_seconds.observe(waited));
    jobs.json
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// The token that the claim returned.
    token: Text,
}

#[derive(Serialize, ToSchema)]
pub struct HeartbeatAnswer {
    /// `continue`: go on. `cancel`: stop the job, then complete it. `lost`: stop, and report nothing.
    #[schema(pattern = "^(continue|cancel|lost)$")]
    answer: String,
}

/// Renew a lease, and learn whether to go on
#[utoipa::path(post, path = "/v1/heartbeat", tag = "runner", request_body = Heartbeat,
    responses((status = 200, description = "What the runner should do now", body = HeartbeatAnswer)))]
pub async fn heartbeat(
    app: State,
    key: Key,
    Object(body): Object<Heartbeat>,
) -> Answer<Json<HeartbeatAnswer>> {
    let delivery = (key.holder().rank == Rank::Heartbeat).then(|| app.sweeper.heartbeats.begin());
    let answer = app.gathering.heartbeat(&key, Some(&key.secret), body.token.as_str()).await;
    if let (Err(problem), Some(delivery)) = (&answer, delivery)
        && problem.status.is_server_error()
    {
        delivery.failed();
    }
    Ok(Json(HeartbeatAnswer { answer: answer? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The token that the claim returned.
    token: Text,
}

/// Hand back a job that has had no heartbeat
#[utoipa::path(post, path = "/v1/release", tag = "runner", request_body = Release,
    responses((status = 204, description = "The job is offered again")))]
pub async fn release(app: State, key: Key, Object(body): Object<Release>) -> Answer<StatusCode> {
    let sql = "SELECT legwork.keyed_release($1, $2)";
    match app.database.value(&key, sql, &[text(&key.expose()), text(&body.token.as_str())]).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(Problem::new(
            StatusCode::CONFLICT,
            "the token holds no job, or its job has had a heartbeat and must be completed",
        )),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    /// The token that the claim returned.
    token: Text,
    #[schema(value_type = String, pattern = "^(success|failure|cancelled)$")]
    result: Text,
    /// A JSON object, which later jobs can read.
    outputs: Option<Raw>,
    /// A code above 2147483647, as Windows gives, is stored as the negative number with the same 32 bits.
    #[schema(value_type = Option<i64>, minimum = -2147483648, maximum = 4294967295_i64)]
    exit_code: Option<ExitCode>,
    /// The kind of failure, for GitLab's `retry:when`. An unknown kind counts as `unknown_failure`.
    reason: Option<Text>,
    /// The runner's own sentence about how the job ended, which `why` quotes.
    message: Option<Text>,
}

impl From<Completion> for gather::Completion {
    fn from(Completion { token, result, outputs, exit_code, reason, message }: Completion) -> Self {
        Self {
            token: token.into(),
            result: result.into(),
            outputs: outputs.map(String::from),
            exit_code: exit_code.map(i32::from),
            reason: reason.map(String::from),
            message: message.map(String::from),
        }
    }
}

/// Report how a job ended
#[utoipa::path(post, path = "/v1/complete", tag = "runner", request_body = Completion,
    responses((status = 204, description = "The result is recorded, by this call or by an earlier one")))]
pub async fn complete(
    app: State,
    key: Key,
    Object(completion): Object<Completion>,
) -> Answer<StatusCode> {
    app.gathering.complete(&key, Some(&key.secret), completion.into()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CompleteMany {
    #[schema(value_type = Vec<Completion>, min_items = 1, max_items = 1000)]
    completions: List<Completion, { COMPLETIONS_PER_CALL }>,
}

#[derive(Serialize, ToSchema)]
pub struct ItemResults {
    results: Vec<ItemResult>,
}

#[derive(Serialize, ToSchema)]
pub struct ItemResult {
    /// The HTTP status that `/v1/complete` would have given for this item.
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

/// Report the results of many jobs, in one transaction
#[utoipa::path(post, path = "/v1/complete-many", tag = "runner", request_body = CompleteMany,
    responses((status = 200, description = "One result for each item, in order", body = ItemResults)))]
pub async fn complete_many(
    app: State,
    key: Key,
    Object(body): Object<CompleteMany>,
) -> Answer<Json<ItemResults>> {
    let (count, limit) = (body.completions.length, COMPLETIONS_PER_CALL);
    if !(1..=limit).contains(&count) {
        return Err(Problem::invalid(format!("found {count} completions; expected 1 to {limit}")));
    }
    let result = |outcome: Answer<()>| match outcome {
        Ok(()) => Ok(ItemResult { status: StatusCode::NO_CONTENT.as_u16(), detail: None }),
        Err(problem) if problem.refuses_key() => Err(problem),
        Err(problem) => {
            Ok(ItemResult { status: problem.status.as_u16(), detail: Some(problem.detail) })
        }
    };
    let completions = Vec::from_iter(body.completions.items.into_iter().map(Into::into));
    let outcomes = app.gathering.complete_all(&key, Some(&key.secret), &completions).await?;
    Ok(Json(ItemResults { results: outcomes.into_iter().map(result).collect::<Answer<_>>()? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Next {
    /// The token of the job that was just completed.
    token: Text,
    /// How many seconds to wait for the next job, if there is none yet.
    #[serde(default)]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 60)]
    wait: Wait,
}

/// Ask for the next job of a batch
#[utoipa::path(post, path = "/v1/next", tag = "runner", request_body = Next,
    responses((status = 200, description = "`work` with the next job, `wait` to ask again, or `done`", body = shapes::NextAnswer)))]
pub async fn next(app: State, key: Key, Object(body): Object<Next>) -> Answer {
    const SQL: &str = sliced!(
        r#"SELECT textsend(format('{"answer":"%s","job":%s}', n.answer, coalesce(("#,
        "SELECT to_json(c) FROM (SELECT n.job, n.token, n.attempt, n.run, n.project, n.key, n.name, ",
        "n.batch, n.lease_until, n.payload, n.waited) c WHERE n.answer = 'work'), 'null'))), ",
        "ARRAY[date_part('epoch', n.waited)] FROM legwork.keyed_next($1, $2) n WHERE n.answer <> 'wait'"
    );
    let (secret, token) = (key.expose(), body.token.as_str());
    let mut pace = app.paces.until(body.wait.deadline(), &key.secret);
    loop {
        match app.database.answer(&key, SQL, &[text(&secret), text(&token)], ["", ""]).await? {
            Some(next) => return Ok(json(claimed(&app, Jobs::of(next)?))),
            None if pace.pause(&app.stopping).await => {}
            None => return Ok(json(r#"{"answer":"wait","job":null}"#)),
        }
    }
}
