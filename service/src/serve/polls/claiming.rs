//! A runner's long poll: claim, park, and claim again when woken.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Progress, Reach, Runner, Turn};
use crate::serve::App;
use crate::serve::database::text;
use crate::serve::guard::Key;
use crate::serve::problem::Problem;

/// Repeats `claim` whenever a job may have come, until it gives something or the time is up.
pub async fn until_claimed<T, Claiming: Future<Output = Result<Option<T>, Problem>>>(
    app: &App,
    key: &Key,
    deadline: Instant,
    claim: impl Fn() -> Claiming,
) -> Result<Option<T>, Problem> {
    let mut turn: Option<Turn> = None;
    loop {
        let progress = app.waiters.progress();
        if let Some(claimed) = claim().await? {
            return Ok(Some(claimed));
        }
        if let Some(turn) = turn.take() {
            turn.found_nothing();
        }
        let parked = async {
            let runner = runner(app, key, progress).await?;
            Ok::<_, Problem>(app.waiters.park(&key.secret, &runner, progress).await)
        };
        match app.stopping.wait(deadline, parked).await {
            Some(woken) => turn = woken?,
            None => return Ok(None),
        }
    }
}

/// What the key says, as it was when last read.
pub async fn runner(app: &App, key: &Key, progress: Progress) -> Result<Arc<Runner>, Problem> {
    if let Some(runner) = app.waiters.known_runner(&key.secret) {
        return Ok(runner);
    }
    let sql = "SELECT * FROM legwork.keyed_reach($1)";
    let row = app.database.row(key, sql, &[text(&key.expose())]).await?;
    let mut dialects: Option<Vec<String>> = row.try_get("dialects")?;
    if let Some(served) = app.program.dialects() {
        let served = served.iter().map(|&name| name.to_owned());
        let allows = |name: &String| dialects.as_ref().is_none_or(|own| own.contains(name));
        dialects = Some(served.filter(allows).collect());
    }
    let reach = Arc::new(Reach {
        labels: row.try_get("labels")?,
        projects: row.try_get("projects")?,
        owners: row.try_get("owners")?,
        dialects,
        requires: row.try_get("requires")?,
    });
    let runner = Runner { name: row.try_get("name")?, reach };
    Ok(app.waiters.remember_runner(&key.secret, runner, progress))
}
