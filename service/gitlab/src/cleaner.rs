//! Removes from the store what has expired, and the files of runs that were pruned or deleted.
//!
//! It looks only under the id of the database that it talks to, and removes a run only if that
//! database once had it. So another database, or an older backup of this one, costs no file.

use std::sync::Arc;
use std::time::{Duration, Instant};

use legwork_service::serve::database::text;
use legwork_service::serve::limits::{Caller, Rank};
use object_store::path::Path;
use tokio_postgres::types::Type;

use crate::Gateway;

/// Listing a large store takes a while, and gets at most this part of the time.
const PAUSE_PER_LISTING: u32 = 100;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub async fn run(gateway: Arc<Gateway>, interval: Duration) {
    let mut is_failing = false;
    loop {
        let listing = clean(&gateway).await;
        if let (Err(error), false) = (&listing, is_failing) {
            tracing::warn!(cause = format!("{error:#}"), "cannot clean the store");
        }
        is_failing = listing.is_err();
        let pause = listing.unwrap_or_default() * PAUSE_PER_LISTING;
        tokio::time::sleep(pause.min(LONGEST_PAUSE).max(interval)).await;
    }
}

/// Returns how long it spent on listing.
async fn clean(Gateway { app, store, .. }: &Gateway) -> anyhow::Result<Duration> {
    let (caller, mut listing) = (Caller::task(Rank::Client, "cleaner"), Duration::ZERO);
    let mut folders = async |parent: &Path| {
        let started = Instant::now();
        let folders = store.numbered_folders(parent).await;
        listing += started.elapsed();
        folders
    };
    store.remove_expired().await?;
    for row in app.database.rows(&caller, "SELECT legwork.installation()", &[]).await? {
        let installation: &str = row.try_get(0)?;
        for (_, thousand) in folders(&installation.into()).await? {
            let runs = folders(&thousand).await?;
            let ids = Vec::from_iter(runs.keys().copied());
            let sql = "SELECT legwork.removed_runs($1, $2)";
            let parameters = [text(&installation), (&ids, Type::INT8_ARRAY)];
            for row in app.database.rows(&caller, sql, &parameters).await? {
                let run: i64 = row.try_get(0)?;
                if let Some(folder) = runs.get(&run) {
                    store.remove_run(folder).await?;
                    tracing::debug!(run, "removed a run's files");
                }
            }
        }
    }
    Ok(listing)
}
