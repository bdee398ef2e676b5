//! What every `/v1` request passes: a bearer key, that key's limits, and a bounded read of the body.
//!
//! The route's SQL call checks the key each time. Here a key is checked once, so that made-up keys
//! get no share of anything.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::App;
use super::database::text;
use super::limits::{Caller, Holder, OpenRequest, Rank, Secret, Who};
use super::problem::Problem;
use super::server::{Peer, Protection};

/// A context of 16 MiB and a workflow, with room for JSON's escapes.
const BODY_BYTES: usize = 24 << 20;
/// A longer body is no heartbeat's, and may not use their reserve.
const HEARTBEAT_BYTES: u64 = 4 << 10;
/// A larger body gets room only once its key has been checked anew.
const UNCHECKED_BODY_BYTES: u64 = 64 << 10;
const SECRET_BYTES: usize = 256;

/// A request's key, and what is counted against it.
#[derive(Clone)]
pub struct Key {
    pub secret: Secret,
    caller: Caller,
}

impl Key {
    pub fn expose(&self) -> &str {
        self.secret.expose()
    }
}

impl std::ops::Deref for Key {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

/// The kind of each key that was valid when it was last used.
#[derive(Default)]
pub struct KnownKeys(Mutex<HashMap<Secret, &'static str>>);

impl KnownKeys {
    pub fn forget(&self, secret: &Secret) {
        self.0.lock().remove(secret);
    }
}

/// All that a request holds, until its answer has been written.
pub struct Admission {
    pub key: Key,
    _open: OpenRequest,
    _protection: Option<Protection>,
}

struct AnswerBytes {
    bytes: Bytes,
    _admission: Admission,
}

impl AsRef<[u8]> for AnswerBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn guard(
    State((app, rank)): State<(Arc<App>, Rank)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut parts, mut body) = request.into_parts();
    let announced = body.size_hint().exact();
    let admitted = async {
        let admission = admit(&app, rank, bearer(&parts.headers)?, &parts, announced).await?;
        let most = match admission.key.holder().rank {
            Rank::Heartbeat => HEARTBEAT_BYTES as usize,
            _ => BODY_BYTES,
        };
        let reading = timeout(app.read_timeout, read(&admission.key, &mut body, most)).await;
        let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        // No SQL call will see this key, and once revoked it must not go on holding room.
        let forget = |_: &Problem| app.known_keys.forget(&admission.key.secret);
        Ok((reading.map_err(too_slow).flatten().inspect_err(forget)?, admission))
    };
    // Boxed, so that a parked request does not carry room for these.
    let (bytes, admission) = match Box::pin(admitted).await {
        Ok(admitted) => admitted,
        Err(problem) => {
            Box::pin(discard(&app, body)).await;
            return Err(problem);
        }
    };

    // The headers point into the connection's buffer, which a parked request need not keep.
    parts.headers = HeaderMap::new();
    parts.extensions.insert(admission.key.clone());
    let mut response = next.run(Request::from_parts(parts, Body::from(bytes))).await;
    let Key { secret, caller } = &admission.key;
    match response.status() {
        StatusCode::UNAUTHORIZED => app.known_keys.forget(secret),
        // These may have been decided before any SQL call saw the key.
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::UNPROCESSABLE_ENTITY => {
            if let Err(problem) = Box::pin(check_key(&app, secret, caller.holder().clone())).await {
                response = problem.into_response();
            }
        }
        _ => {}
    }
    let (parts, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await;
    let bytes = bytes.map_err(|error| Problem::internal(error.to_string()))?;
    caller.count_answer(bytes.len());
    let bytes = Bytes::from_owner(AnswerBytes { bytes, _admission: admission });
    Ok(Response::from_parts(parts, Body::from(bytes)))
}

/// `body_bytes` is how much is still to be read, if that is known.
pub async fn admit(
    app: &App,
    rank: Rank,
    secret: Secret,
    parts: &Parts,
    body_bytes: Option<u64>,
) -> Result<Admission, Problem> {
    let rank = match rank {
        Rank::Heartbeat if body_bytes > Some(HEARTBEAT_BYTES) => Rank::Runner,
        rank => rank,
    };
    let holder = Holder { rank, who: Who::Key(secret.clone()) };
    if app.known_keys.0.lock().get(&secret) != Some(&kind_for(rank)) {
        check_key(app, &secret, Holder { rank, who: Who::Named("unknown keys") }).await?;
    } else if body_bytes.is_none_or(|bytes| bytes > UNCHECKED_BODY_BYTES) {
        check_key(app, &secret, holder).await?;
    }
    enter(app, rank, secret, parts)
}

/// Counts a request against a secret that the database has vouched for.
pub fn enter(app: &App, rank: Rank, secret: Secret, parts: &Parts) -> Result<Admission, Problem> {
    let holder = Holder { rank, who: Who::Key(secret.clone()) };
    let open = app.open_requests.enter(&holder).map_err(|count| {
        let detail = format!("this key has {count} requests open, which is its limit for now");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
    })?;
    Ok(Admission {
        key: Key { secret, caller: Caller::request(holder, &app.buffers) },
        _open: open,
        _protection: parts.extensions.get::<Arc<Peer>>().map(Peer::protect),
    })
}

pub fn bearer(headers: &HeaderMap) -> Result<Secret, Problem> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, secret))
            if scheme.eq_ignore_ascii_case("bearer") && secret.len() <= SECRET_BYTES =>
        {
            Ok(Secret::new(secret.trim()))
        }
        _ => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "expected the header Authorization: Bearer <key>",
        )),
    }
}

fn kind_for(rank: Rank) -> &'static str {
    match rank {
        Rank::Client => "client",
        Rank::Runner | Rank::Heartbeat => "runner",
    }
}

async fn check_key(app: &App, secret: &Secret, holder: Holder) -> Result<(), Problem> {
    const REMEMBERED: usize = 50_000;
    let (wanted, caller) = (kind_for(holder.rank), Caller::on_behalf_of(holder));
    let sql = "SELECT legwork.key_kind($1)";
    let found: Option<String> = app.database.value(&caller, sql, &[text(&secret.expose())]).await?;
    let mut known = app.known_keys.0.lock();
    match found {
        Some(found) if found == wanted => {
            if known.len() >= REMEMBERED {
                known.clear();
            }
            known.insert(secret.clone(), wanted);
            Ok(())
        }
        Some(found) => Err(Problem::new(
            StatusCode::FORBIDDEN,
            format!("this route needs a {wanted} key, not a {found} key"),
        )),
        None => {
            known.remove(secret);
            Err(Problem::new(StatusCode::UNAUTHORIZED, "the key is unknown or revoked"))
        }
    }
}

/// Finds room for each part of the body before keeping it.
pub async fn read(caller: &Caller, body: &mut Body, most: usize) -> Result<Vec<u8>, Problem> {
    let (mut bytes, mut part) = (Vec::new(), Bytes::new());
    loop {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let length = (bytes.len() + part.len()).saturating_add(announced);
        if length > most {
            let detail = match most >> 20 {
                0 => format!("the body passes the limit of {most} bytes"),
                mebibytes => format!("the body passes the limit of {mebibytes} MiB"),
            };
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
        }
        if length > bytes.capacity() {
            // A body that comes in chunks does not announce its length.
            let room = length.max(2 * bytes.capacity()).min(most);
            caller.make_room_for_body(room).await.map_err(Problem::no_room_for_body)?;
            bytes.reserve_exact(room - bytes.len());
        }
        bytes.extend_from_slice(&std::mem::take(&mut part));
        match next_part(body).await {
            Some(Ok(next)) => part = next,
            Some(Err(_)) => {
                return Err(Problem::new(StatusCode::BAD_REQUEST, "the body was cut short"));
            }
            None => return Ok(bytes),
        }
    }
}

pub async fn next_part(body: &mut Body) -> Option<Result<Bytes, axum::Error>> {
    let part = body.frame().await?.map(|frame| frame.into_data().unwrap_or_default());
    if !body.is_end_stream() {
        // Or fast senders of large bodies would have most of the service's one thread.
        tokio::task::yield_now().await;
    }
    Some(part)
}

/// Lets a client finish sending, for as long as it keeps at it: most read no answer until they have.
pub async fn discard(app: &App, mut body: Body) {
    const SILENCE: std::time::Duration = std::time::Duration::from_millis(250);
    let drain =
        async { while let Ok(Some(Ok(_))) = timeout(SILENCE, next_part(&mut body)).await {} };
    let _ = timeout(app.read_timeout, drain).await;
}
