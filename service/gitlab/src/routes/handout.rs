//! `POST jobs/request`: claims a job and hands it to the runner.
//!
//! A runner starts a job at once, and reports only later. So the first heartbeat is sent here, as the
//! last step before the answer. Until then the job can be offered again, and after it never.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, TryStreamExt, stream};
use legwork_core::error::quote;
use legwork_service::serve::guard::{Admission, Key};
use legwork_service::serve::limits::Secret;
use legwork_service::serve::polls;
use legwork_service::serve::problem::Problem;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use tokio_postgres::types::Type;

use super::reports::{self, Failure};
use super::{Outcome, Refusal, State, access};
use crate::Gateway;
use crate::attempts::Answer;
use crate::job::{self, Claimed, Dependency, Payload};
use crate::store::{Artifact, Kind, Manifest, READS_AT_ONCE};

struct Asking {
    admission: Admission,
    /// The same for each repeat of a request that failed.
    request: Option<String>,
    is_cancelable: bool,
}

/// Hands the job back if the runner leaves, or anything fails, before the first heartbeat.
struct Unsent(Arc<Gateway>, Option<Secret>);

impl Drop for Unsent {
    fn drop(&mut self) {
        if let Some(token) = self.1.take() {
            let gateway = self.0.clone();
            tokio::spawn(async move { gateway.attempts.release(&token).await });
        }
    }
}

/// The answer, with the room that its claim took.
struct Answered {
    bytes: Vec<u8>,
    _asking: Asking,
}

impl AsRef<[u8]> for Answered {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn request(gateway: State, request: Request) -> Outcome {
    // The large steps are boxed, so that a parked request does not carry room for them.
    let asking = Box::pin(admit(&gateway, request)).await?;
    let deadline = deadline(gateway.poll_timeout);
    loop {
        let (app, key) = (&gateway.app, &asking.admission.key);
        let claim = || app.gathering.claim(key, &key.secret, 1, asking.request.as_deref());
        let claimed = polls::until_claimed(app, key, deadline, claim).await;
        if claimed.as_ref().is_err_and(Problem::refuses_key) {
            app.known_keys.forget(&key.secret);
        }
        let Some(jobs) = claimed? else { return Ok(StatusCode::NO_CONTENT.into_response()) };
        if let Some(bytes) = Box::pin(hand_out(&gateway, &asking, jobs.json)).await? {
            let body = Bytes::from_owner(Answered { bytes, _asking: asking });
            let headers = [(header::CONTENT_TYPE, "application/json")];
            return Ok((StatusCode::CREATED, headers, body).into_response());
        }
    }
}

/// Requests end together, at one of fifty moments in each timeout. Idle runners then come back
/// together, and their claims share one call.
fn deadline(timeout: Duration) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let (start, latest) = (*START, Instant::now() + timeout);
    let past_a_moment = (latest - start).as_nanos().checked_rem((timeout / 50).as_nanos());
    latest - Duration::from_nanos(past_a_moment.unwrap_or(0) as u64)
}

async fn admit(gateway: &Gateway, request: Request) -> Outcome<Asking> {
    #[derive(Deserialize)]
    struct Fields {
        token: Option<String>,
        #[serde(default)]
        system_id: Value,
        #[serde(default)]
        info: Value,
    }
    let (parts, body) = request.into_parts();
    let Fields { token, system_id, info } = access::fields(gateway, &parts, body).await?;
    let request = access::header(&parts, "x-request-id").filter(|id| !id.is_empty());
    Ok(Asking {
        request: request.map(|id| format!("{:x}", Sha256::digest(format!("{system_id}{id}")))),
        is_cancelable: info["features"]["cancelable"] == true,
        admission: access::runner(gateway, &parts, token.as_deref()).await?,
    })
}

/// `None` if the job has ended here, and the runner may have another.
async fn hand_out(
    gateway: &Arc<Gateway>,
    asking: &Asking,
    jobs: Vec<u8>,
) -> Outcome<Option<Vec<u8>>> {
    #[derive(Deserialize)]
    struct Jobs {
        jobs: [Claimed; 1],
    }
    let unreadable = |_| Problem::internal("a claim's answer is not one job");
    let Jobs { jobs: [claimed] } = serde_json::from_slice(&jobs).map_err(unreadable)?;
    drop(jobs);
    let (key, token) = (&asking.admission.key, Secret::new(&claimed.token));
    let mut unsent = Unsent(gateway.clone(), Some(token.clone()));
    let Some(attempt) = gateway.attempts.find(key, &token).await? else { return Ok(None) };
    let mut manifest = Manifest {
        is_cancelable: asking.is_cancelable,
        is_in_batch: claimed.batch.is_some(),
        ..Manifest::default()
    };
    let job = prepare(gateway, key, &claimed, &mut manifest).await?;
    gateway.store.save_manifest(&attempt.folder, &manifest).await?;
    let answer = gateway.attempts.heartbeat(&token).await?;
    unsent.1 = None;
    let failure = match (answer, job) {
        (Answer::Continue, Ok(job)) => return Ok(Some(job.to_string().into_bytes())),
        (Answer::Lost, _) => return Ok(None),
        (Answer::Continue, Err(failure)) => Some(failure),
        (Answer::Cancel, _) => None,
    };
    reports::end_here(gateway, key, &attempt, failure).await.map(|()| None)
}

/// Fills in the manifest too. The inner error is the job's own, and trying again would not help.
async fn prepare(
    gateway: &Gateway,
    key: &Key,
    claimed: &Claimed,
    manifest: &mut Manifest,
) -> Outcome<Result<Value, Failure>> {
    let unsupported = |message| Ok(Err(Failure { reason: "runner_unsupported", message }));
    let payload: Payload = match serde_json::from_str(claimed.payload.get()) {
        Ok(payload) => payload,
        Err(error) => return unsupported(format!("the gateway cannot read this job: {error}")),
    };
    let runner = polls::runner(&gateway.app, key, gateway.app.waiters.progress()).await?;
    manifest.source = payload.context.source(&claimed.project);
    let secrets = gateway.secrets.granted(&manifest.source);
    let mut job = match job::build(claimed, &payload, &secrets, &runner.name) {
        Ok(job) => job,
        Err(error) => return unsupported(format!("{error:#}")),
    };
    manifest.expiry_seconds = job.expiry_seconds;
    manifest.dependencies = archives(gateway, key, &payload.dependency_jobs).await?;
    let mut entries = Vec::new();
    for Dependency { job, name, .. } in &payload.dependency_jobs {
        let mut entry = json!({"id": job, "name": name, "token": claimed.token});
        if let Some(Some(archive)) = manifest.dependencies.get(job) {
            if archive.has_expired() {
                let message =
                    format!("the artifacts of {} have expired; run that job again", quote(name));
                return Ok(Err(Failure { reason: "missing_dependency_failure", message }));
            }
            entry["artifacts_file"] =
                json!({"filename": Kind::ARCHIVE.file_name(), "size": archive.size});
        }
        entries.push(entry);
    }
    job.json["dependencies"] = entries.into();
    Ok(Ok(job.json))
}

/// By job.
async fn archives(
    gateway: &Gateway,
    key: &Key,
    dependencies: &[Dependency],
) -> Outcome<BTreeMap<i64, Option<Artifact>>> {
    if dependencies.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (jobs, attempts): (Vec<_>, Vec<_>) =
        dependencies.iter().map(|it| (it.job, it.attempt)).unzip();
    let sql = "SELECT array_agg(legwork.attempt_folder(job, attempt) ORDER BY place) \
               FROM unnest($1, $2) WITH ORDINALITY AS d (job, attempt, place)";
    let parameters = [(&jobs as _, Type::INT8_ARRAY), (&attempts as _, Type::INT4_ARRAY)];
    let folders: Vec<Option<String>> = gateway.app.database.value(key, sql, &parameters).await?;
    let archive = |(job, folder): (i64, Option<String>)| async move {
        let Some(folder) = folder else { return Ok::<_, Refusal>((job, None)) };
        Ok((job, gateway.store.artifact(&folder.into(), Kind::ARCHIVE).await?))
    };
    let archives = stream::iter(jobs.into_iter().zip(folders)).map(archive);
    archives.buffer_unordered(READS_AT_ONCE).try_collect().await
}
