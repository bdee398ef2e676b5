//! Calls `sweep` each second, but only once heartbeats have been able to arrive for a whole lease.
//! After any trouble on this side, runners must have time to report before their jobs are lost.
//! A restart of the database, or a step of its clock, is for `sweep` itself to notice.

mod heartbeats;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Connection, Database, Failure, Parameter};
use super::limits::{Caller, Rank};
use heartbeats::Heartbeats;

const TICK: Duration = Duration::from_secs(1);
/// The advisory lock by which a copy in trouble pauses every copy. The bytes of "legpause".
const PAUSE_LOCK: Parameter<'static> = (&0x6c65_6770_6175_7365_i64, Type::INT8);
/// While Postgres has no connection to spare, another copy may be locked out and unable to say so.
/// A server may also run that full for good, so it pauses sweeping only for this many leases.
const LEASES_WHILE_FULL: u32 = 5;

pub struct Sweeper {
    pub heartbeats: Heartbeats,
    database: Arc<Database>,
    lease: Duration,
    resumes_at: Mutex<Instant>,
}

/// The state of the server.
struct Look {
    answered: Instant,
    is_paused: bool,
    is_full: bool,
}

impl Sweeper {
    pub fn start(database: Arc<Database>, lease: Duration) -> Arc<Self> {
        let (heartbeats, resumes_at) = (Heartbeats::new(lease), Mutex::new(Instant::now() + lease));
        let sweeper = Arc::new(Self { heartbeats, database, lease, resumes_at });
        tokio::spawn(sweeper.clone().run());
        sweeper
    }

    pub fn is_paused(&self) -> bool {
        Instant::now() < *self.resumes_at.lock()
    }

    fn pause(&self) {
        *self.resumes_at.lock() = Instant::now() + self.lease;
    }

    async fn run(self: Arc<Self>) {
        loop {
            let Err(failure) = self.sweep_until_outage().await;
            self.pause();
            tracing::warn!(cause = %failure, "lost the database; sweeping resumes one lease after it is back");
            sleep(TICK).await;
        }
    }

    /// The connection is the sweeper's own, since the pool would replace a broken one unnoticed.
    async fn sweep_until_outage(&self) -> Result<Infallible, Failure> {
        let connection = self.database.endpoint().connect(|_, _| {}).await?;
        let mut last = self.look(&connection).await?;
        self.pause();
        let (mut rest, mut logged, mut fullness) = (TICK, None, Fullness::default());
        loop {
            sleep(std::mem::replace(&mut rest, TICK)).await;
            let own_trouble = self.own_trouble().await;
            let look = self.look(&connection).await?;
            let may_lock_out = fullness.is_news(look.is_full, self.lease * LEASES_WHILE_FULL);
            let trouble = own_trouble
                .or_else(|| self.trouble_between(&last, &look))
                .or(may_lock_out.then_some("the database has no connection to spare"));
            if let Some(cause) = trouble {
                self.pause();
                if logged != trouble {
                    tracing::warn!(cause, "sweeping pauses until one lease after this has passed");
                }
            }
            (logged, last) = (trouble, look);
            if own_trouble.is_some() {
                self.call(&connection, include_str!("pause.sql"), &[PAUSE_LOCK]).await?;
                rest = Duration::ZERO;
            } else if self.sweep(&connection).await? > 0 {
                rest = Duration::ZERO;
            }
        }
    }

    /// Why heartbeats may not get through this copy. The check goes the way that they do.
    async fn own_trouble(&self) -> Option<&'static str> {
        let caller = Caller::task(Rank::Heartbeat, "sweeper");
        let check = timeout(self.heartbeats.patience, self.database.check_writable(&caller)).await;
        let failing = self.heartbeats.take_trouble() || !matches!(check, Ok(Ok(())));
        failing.then_some("this copy cannot deliver heartbeats")
    }

    fn trouble_between(&self, last: &Look, look: &Look) -> Option<&'static str> {
        if look.is_paused {
            Some("another copy cannot deliver heartbeats")
        } else if look.answered - last.answered > TICK + self.heartbeats.patience {
            Some("the database or this copy stalled")
        } else {
            None
        }
    }

    async fn look(&self, connection: &Connection) -> Result<Look, Failure> {
        let row = self.call(connection, include_str!("look.sql"), &[PAUSE_LOCK]).await?;
        Ok(Look { answered: Instant::now(), is_paused: row.try_get(0)?, is_full: row.try_get(1)? })
    }

    /// How many jobs it moved, which is none during a pause.
    async fn sweep(&self, connection: &Connection) -> Result<i32, Failure> {
        let parameters = [PAUSE_LOCK, (&self.is_paused(), Type::BOOL)];
        match self.call(connection, include_str!("sweep.sql"), &parameters).await {
            Ok(row) => {
                let jobs = row.try_get(0)?;
                if jobs > 0 {
                    tracing::info!(jobs, "swept");
                }
                return Ok(jobs);
            }
            Err(failure) if failure.met_a_lock() => {
                tracing::warn!("cannot sweep past an open transaction");
            }
            Err(failure) if failure.is_passing() && !failure.lost_a_race() => return Err(failure),
            Err(failure) => tracing::error!(cause = %failure, "cannot sweep"),
        }
        Ok(0)
    }

    async fn call(
        &self,
        connection: &Connection,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Row, Failure> {
        // `pause.sql` takes its time, however short the timeout.
        let patience = self.database.call_timeout.max(2 * TICK);
        match timeout(patience, connection.query_typed_one(sql, parameters)).await {
            Ok(row) => Ok(row?),
            Err(_) => {
                // Closing the connection would leave the call running, with its locks.
                connection.cancel().await;
                Err(Failure::TimedOut)
            }
        }
    }
}

/// When the server was first and last seen with no connection to spare.
#[derive(Default)]
struct Fullness(Option<(Instant, Instant)>);

impl Fullness {
    /// Whether it is full, and has been so on and off for less than `span`.
    fn is_news(&mut self, is_full: bool, span: Duration) -> bool {
        if !is_full {
            return false;
        }
        let now = Instant::now();
        let first =
            self.0.filter(|(_, last)| now - *last < span.max(2 * TICK)).map_or(now, |seen| seen.0);
        self.0 = Some((first, now));
        now - first < span
    }
}
