//! Looks at what is on offer while any claim is parked, and wakes runners for it.
//!
//! NOTIFY serialises commits, so the extension sends it only while a listener is armed. This arms
//! only while someone waits and rests after each notification, which keeps them rare under load.
//! It also polls, so a lost notification costs a delay and never a job.
//!
//! A look lists the kinds of offer, of which one project can make thousands. While there are many
//! more of them than kinds of waiting runner, one runner of each kind makes a trial claim instead.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_postgres::RowStream;

use super::listener::Listener;
use super::reach::Offer;
use super::waiters::{Found, Waiters};
use crate::serve::database::{Database, Endpoint, Failure, texts};
use crate::serve::limits::{Caller, Rank, Secret};
use crate::serve::problem::Problem;

/// From a notification, or a failed try, to the next try at arming.
const REST: Duration = Duration::from_millis(10);
/// Without LISTEN, or when jobs on offer may have been passed over because they were locked.
const QUICK_POLL: Duration = Duration::from_millis(50);
const SLOW_POLL: Duration = Duration::from_millis(500);
/// Listing this many kinds of offer is cheap in any case.
const FEW_OFFERS: usize = 200;
/// A trial claim costs about as much as listing this many.
const OFFERS_PER_TRIAL: usize = 10;
/// Keeps trials to 2,000 a second.
const TIME_PER_TRIAL: Duration = Duration::from_micros(500);
/// How often the kinds of offer are counted while they are too many to list.
const RECOUNT: Duration = Duration::from_secs(30);

struct Dispatcher {
    database: Arc<Database>,
    waiters: Arc<Waiters>,
    listener: Arc<Listener>,
    caller: Caller,
    rest_ends: Instant,
    revocations: Option<i64>,
    /// A hash of the names of the draining runners.
    draining: Option<i64>,
    /// The runners in whose keys a project was renamed, each with the time, and a hash of all that.
    renamed: HashSet<(String, SystemTime)>,
    renames: Option<i64>,
    next_key_check: Instant,
    kinds_of_offer: Arc<AtomicUsize>,
    counted_at: Instant,
    last_look: Instant,
    /// A job may have come since the last look.
    has_news: bool,
}

pub async fn dispatch(
    database: Arc<Database>,
    waiters: Arc<Waiters>,
    listen_endpoint: Option<Endpoint>,
) {
    let now = Instant::now();
    let mut dispatcher = Dispatcher {
        listener: Listener::start(database.clone(), listen_endpoint),
        database,
        waiters,
        caller: Caller::task(Rank::Heartbeat, "dispatcher"),
        rest_ends: now,
        revocations: None,
        draining: None,
        renamed: HashSet::new(),
        renames: None,
        next_key_check: now,
        kinds_of_offer: Arc::default(),
        counted_at: now,
        last_look: now,
        has_news: true,
    };
    loop {
        let pause = dispatcher.round().await;
        let pause = pause.saturating_sub(dispatcher.last_look.elapsed()).max(REST);
        tokio::select! {
            () = dispatcher.waiters.nudge.notified() => continue,
            () = dispatcher.listener.heard.notified() => dispatcher.rest_ends = Instant::now() + REST,
            () = sleep(pause) => {}
        }
        dispatcher.has_news = true;
    }
}

impl Dispatcher {
    /// Returns how long after the last look the next is due, if nothing happens.
    async fn round(&mut self) -> Duration {
        let session = self.listener.session();
        // Before the look, so that a runner is not woken for a job that came after it was drained.
        if self.listener.take_keys_changed() {
            let _ = self.check_keys().await;
        }
        let groups = self.waiters.groups();
        if let Some(session) = &session {
            let was_armed = session.is_armed();
            session.set_armed(groups > 0 && Instant::now() >= self.rest_ends).await;
            self.has_news |= !was_armed && session.is_armed();
        }
        // A claim that parks while the session is being disarmed nudges, as the first in line.
        if groups == 0 {
            if !self.waiters.has_set_aside() {
                return Duration::MAX;
            }
            let _ = self.check_keys_if_due().await;
            self.last_look = Instant::now();
            return SLOW_POLL;
        }
        let is_cheap =
            self.kinds_of_offer.load(Ordering::Relaxed) <= FEW_OFFERS + OFFERS_PER_TRIAL * groups;
        let found_jobs = if is_cheap {
            self.wake_for_offers().await
        } else {
            self.wake_for_trials(groups).await;
            Ok(false)
        };
        // Requests and the sweeper report an outage; here it only means trying again.
        let (Ok(found_jobs), Ok(())) = (found_jobs, self.check_keys_if_due().await) else {
            self.last_look = Instant::now();
            return SLOW_POLL;
        };
        match session.map(|session| session.is_armed()) {
            Some(true) if !found_jobs => SLOW_POLL,
            Some(false) => REST,
            _ => QUICK_POLL,
        }
    }

    fn begin_look(&mut self) {
        self.waiters.begin_look();
        (self.last_look, self.has_news) = (Instant::now(), false);
    }

    /// Whether it woke anyone.
    async fn wake_for_offers(&mut self) -> Result<bool, Failure> {
        self.begin_look();
        let (waiters, kinds_of_offer) = (&*self.waiters, &*self.kinds_of_offer);
        let keep_wanted = |rows: RowStream| async move {
            let (mut rows, mut kinds, mut found) = (pin!(rows), 0, Found::default());
            let count = |number: i32| usize::try_from(number).unwrap_or_default();
            while let Some(row) = rows.try_next().await? {
                kinds += 1;
                let offer = Offer {
                    project: row.try_get(0)?,
                    labels: row.try_get(1)?,
                    dialect: row.try_get(2)?,
                    limits: row.try_get(3)?,
                };
                if waiters.anyone_can_take(&offer) {
                    let rooms = row.try_get::<_, Vec<i32>>(4)?.into_iter().map(count);
                    found.rooms.extend(offer.limits.iter().copied().zip(rooms));
                    found.offers.push((offer, count(row.try_get(5)?)));
                }
            }
            kinds_of_offer.store(kinds, Ordering::Relaxed);
            Ok(found)
        };
        let sql =
            "SELECT project, labels, dialect, limits, rooms, jobs FROM legwork.offers_by_dialect()";
        let offers = self.database.run(&self.caller, sql, &[], keep_wanted).await;
        if let Err(Failure::TimedOut) = offers {
            kinds_of_offer.store(usize::MAX, Ordering::Relaxed);
        }
        self.counted_at = Instant::now();
        Ok(self.waiters.wake(offers?))
    }

    async fn wake_for_trials(&mut self, groups: usize) {
        if self.has_news || self.last_look.elapsed() >= SLOW_POLL {
            sleep_until(self.last_look + TIME_PER_TRIAL * groups as u32).await;
            self.begin_look();
        }
        self.waiters.wake_for_trials();
        if self.counted_at.elapsed() >= RECOUNT {
            self.counted_at = Instant::now();
            tokio::spawn(recount(self.database.clone(), self.kinds_of_offer.clone()));
        }
    }

    async fn check_keys_if_due(&mut self) -> Result<(), Problem> {
        if Instant::now() < self.next_key_check { Ok(()) } else { self.check_keys().await }
    }

    /// Sets the claims of draining runners aside, ends those of revoked keys, and repeats those of changed ones.
    async fn check_keys(&mut self) -> Result<(), Problem> {
        let (database, caller) = (&self.database, &self.caller);
        self.next_key_check = Instant::now() + SLOW_POLL / 2;
        let sql = "SELECT legwork.key_revocations(), bit_xor(hashtextextended(name, 0)), \
                   (SELECT bit_xor(hashtextextended(r::text, 0)) FROM legwork.renamed_runners() r) \
                   FROM legwork.draining_runners() name";
        let row = database.row(caller, sql, &[]).await?;
        let (revocations, draining, renames): (Option<i64>, Option<i64>, Option<i64>) =
            (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        if draining != self.draining {
            let sql = "SELECT coalesce(array_agg(name), '{}'), bit_xor(hashtextextended(name, 0)) \
                       FROM legwork.draining_runners() name";
            let row = database.row(caller, sql, &[]).await?;
            self.waiters.set_draining(row.try_get::<_, Vec<String>>(0)?.into_iter().collect());
            self.draining = row.try_get(1)?;
        }
        if revocations != self.revocations {
            let parked = self.waiters.begin_revocation();
            let secrets: Vec<&str> = parked.iter().map(Secret::expose).collect();
            let sql = "SELECT ARRAY(SELECT legwork.revoked_keys($1))";
            let positions: Vec<i32> = database.value(caller, sql, &[texts(&secrets)]).await?;
            let revoked = positions
                .iter()
                .filter_map(|position| parked.get(usize::try_from(position - 1).ok()?));
            self.waiters.dismiss(&revoked.collect());
            self.revocations = revocations;
        }
        if renames != self.renames {
            self.follow_renames().await?;
            self.renames = renames;
        }
        Ok(())
    }

    async fn follow_renames(&mut self) -> Result<(), Problem> {
        let sql = "SELECT name, renamed_at FROM legwork.renamed_runners()";
        let mut renamed = HashSet::new();
        for row in self.database.rows(&self.caller, sql, &[]).await? {
            renamed.insert((row.try_get(0)?, row.try_get(1)?));
        }
        // One that has left the list may have lost its rename in a failover.
        let changed = self.renamed.symmetric_difference(&renamed);
        self.waiters.forget_runners(&changed.map(|(name, _)| name.as_str()).collect());
        self.renamed = renamed;
        Ok(())
    }
}

async fn recount(database: Arc<Database>, kinds_of_offer: Arc<AtomicUsize>) {
    let (caller, sql) = (
        Caller::task(Rank::Client, "dispatcher"),
        "SELECT count(*) FROM legwork.offers_by_dialect()",
    );
    if let Ok(kinds) = database.value::<i64>(&caller, sql, &[]).await {
        kinds_of_offer.store(kinds as usize, Ordering::Relaxed);
    }
}
