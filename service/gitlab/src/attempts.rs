//! What the gateway asks the database about an attempt, given only its token.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use legwork_service::serve::App;
use legwork_service::serve::database::text;
use legwork_service::serve::gather::Completion;
use legwork_service::serve::limits::{Caller, Rank, Secret};
use legwork_service::serve::problem::Problem;
use object_store::path::Path;
use parking_lot::Mutex;
use tokio::task::JoinSet;

/// An attempt that was running a moment ago.
#[derive(Clone)]
pub struct Attempt {
    pub job: i64,
    pub token: Secret,
    /// Where the store has its files.
    pub folder: Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Continue,
    Cancel,
    Lost,
}

pub struct Attempts {
    app: Arc<App>,
    /// A token's job and folder never change. Whether it still holds the job is asked each time.
    known: Mutex<HashMap<Secret, Attempt>>,
}

impl Attempts {
    pub fn new(app: Arc<App>) -> Self {
        Self { app, known: Mutex::default() }
    }

    /// It may also find one that has ended.
    pub async fn find(&self, caller: &Caller, token: &Secret) -> Result<Option<Attempt>, Problem> {
        const REMEMBERED: usize = 20_000;
        if let Some(attempt) = self.known.lock().get(token) {
            return Ok(Some(attempt.clone()));
        }
        let sql = "SELECT job, folder FROM legwork.token_folder($1)";
        let row = self.app.database.row(caller, sql, &[text(&token.expose())]).await?;
        let (Some(job), Some(folder)) = (row.try_get(0)?, row.try_get::<_, Option<&str>>(1)?)
        else {
            return Ok(None);
        };
        let attempt = Attempt { job, token: token.clone(), folder: folder.into() };
        let mut known = self.known.lock();
        if known.len() >= REMEMBERED {
            known.clear();
        }
        known.insert(token.clone(), attempt.clone());
        Ok(Some(attempt))
    }

    pub async fn heartbeat(&self, token: &Secret) -> Result<Answer, Problem> {
        heartbeat(&self.app, token).await
    }

    /// Renews the lease until the result is dropped, since a runner may be silent during a transfer.
    pub fn keep_alive(&self, token: &Secret) -> JoinSet<()> {
        let (app, token, mut task) = (self.app.clone(), token.clone(), JoinSet::new());
        task.spawn(async move {
            loop {
                tokio::time::sleep(app.lease / 4).await;
                if matches!(heartbeat(&app, &token).await, Ok(Answer::Lost)) {
                    return;
                }
            }
        });
        task
    }

    /// Whether the result is recorded, now or by an earlier call.
    pub async fn complete(&self, caller: &Caller, completion: Completion) -> Result<bool, Problem> {
        self.known.lock().remove(&Secret::new(&completion.token));
        match self.app.gathering.complete(caller, None, completion).await {
            Err(problem) if problem.status == StatusCode::CONFLICT => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Offers a job again that has had no heartbeat. If this fails, the end of the lease does the same.
    pub async fn release(&self, token: &Secret) {
        self.call_aside("SELECT legwork.release($1)", token).await;
    }

    /// A stock runner cannot take a batch's next job, so that job goes back to all runners.
    pub async fn close_batch(&self, token: &Secret) {
        let sql =
            "SELECT legwork.release(token) FROM legwork.next_in_batch($1) WHERE answer = 'work'";
        self.call_aside(sql, token).await;
    }

    async fn call_aside(&self, sql: &'static str, token: &Secret) {
        let caller = Caller::task(Rank::Runner, "releases");
        if let Err(failure) = self.app.database.rows(&caller, sql, &[text(&token.expose())]).await {
            tracing::warn!(cause = %failure, "cannot hand a job back; it waits for its lease to end");
        }
    }
}

/// All count against one holder, so that made-up tokens get no share of their own.
async fn heartbeat(app: &App, token: &Secret) -> Result<Answer, Problem> {
    let caller = Caller::task(Rank::Heartbeat, "job tokens");
    let delivery = app.sweeper.heartbeats.begin();
    let answer = app.gathering.heartbeat(&caller, None, token.expose()).await;
    Ok(match answer.inspect_err(|_| delivery.failed())?.as_str() {
        "continue" => Answer::Continue,
        "cancel" => Answer::Cancel,
        _ => Answer::Lost,
    })
}

/// A completion with nothing but its result.
pub fn completion(token: &Secret, result: &str) -> Completion {
    Completion {
        token: token.expose().to_owned(),
        result: result.to_owned(),
        outputs: None,
        exit_code: None,
        reason: None,
        message: None,
    }
}
