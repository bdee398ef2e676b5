//! The one way in which a request calls the database.

mod answer;
mod connection;
mod endpoint;
mod failure;
mod pool;
mod version;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::time::timeout;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Row, RowStream};

pub use answer::Answer;
pub(crate) use answer::sliced;
pub use connection::Connection;
pub use endpoint::Endpoint;
pub use failure::Failure;
pub use version::check_extension;

use super::limits::{Caller, Share};
use super::problem::Problem;
use pool::{Pool, Pooled};

const RETRIES: u32 = 8;
const TAKES_WRITES: &str = "SELECT current_setting('transaction_read_only') = 'off'";
/// A connection's buffers never shrink, so one that has sent more than this is closed.
const KEPT_BYTES: usize = 512 << 10;

pub type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub fn text(value: &(impl ToSql + Sync)) -> Parameter<'_> {
    (value, Type::TEXT)
}

pub fn texts(values: &(impl ToSql + Sync)) -> Parameter<'_> {
    (values, Type::TEXT_ARRAY)
}

pub struct Database {
    pub call_timeout: Duration,
    pool: Arc<Pool>,
    keeps_sessions: AtomicBool,
}

impl Database {
    pub fn new(
        endpoint: Endpoint,
        size: usize,
        pool_timeout: Duration,
        call_timeout: Duration,
    ) -> anyhow::Result<Self> {
        let pool = Arc::new(Pool::new(endpoint, size, pool_timeout)?);
        Ok(Self { call_timeout, pool, keeps_sessions: AtomicBool::new(false) })
    }

    pub fn endpoint(&self) -> &Endpoint {
        self.pool.endpoint()
    }

    /// Statements are prepared only once it is known that no transaction pooler is in between.
    pub fn set_keeps_sessions(&self, proven: bool) {
        self.keeps_sessions.store(proven, Ordering::Relaxed);
    }

    pub fn pool_status(&self) -> pool::Status {
        self.pool.status()
    }

    /// Whether the pool leads to a server that takes writes. Behind a pooler, that can change
    /// while a connection stays open.
    pub async fn check_writable(&self, caller: &Caller) -> Result<(), Failure> {
        let check = async |rows: RowStream| match rows.try_collect::<Vec<_>>().await?.first() {
            Some(row) if row.try_get(0)? => Ok(()),
            _ => Err(Failure::ReadOnly),
        };
        self.run(caller, TAKES_WRITES, &[], check).await
    }

    /// For calls whose rows are small. Others go through `answer`.
    pub async fn rows(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, Failure> {
        self.run(caller, sql, parameters, |rows| async { Ok(rows.try_collect().await?) }).await
    }

    pub async fn row(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
    ) -> Result<Row, Problem> {
        self.rows(caller, sql, parameters)
            .await?
            .pop()
            .ok_or_else(|| Problem::internal(format!("no row came from: {sql}")))
    }

    pub async fn value<T: FromSqlOwned>(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
    ) -> Result<T, Problem> {
        Ok(self.row(caller, sql, parameters).await?.try_get(0)?)
    }

    /// Runs one statement as its own transaction, again if it lost a race. `read` must read the
    /// rows to their end, since the commit comes last.
    pub async fn run<T, Reading: Future<Output = Result<T, Failure>>>(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
        read: impl Fn(RowStream) -> Reading,
    ) -> Result<T, Failure> {
        let mut retries = 0;
        loop {
            // Boxed, so that a parked request does not carry room for a call.
            match Box::pin(self.call(caller, sql, parameters, &read)).await {
                Err(failure) if failure.lost_a_race() && retries < RETRIES => {}
                Err(failure) if failure.met_a_pooler() && retries < RETRIES => {
                    self.set_keeps_sessions(false);
                }
                outcome => return outcome,
            }
            retries += 1;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..1 << retries))).await;
        }
    }

    async fn call<T, Reading: Future<Output = Result<T, Failure>>>(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
        read: &impl Fn(RowStream) -> Reading,
    ) -> Result<T, Failure> {
        let is_bulky = caller.body_bytes() > KEPT_BYTES;
        let mut in_flight =
            InFlight { taken: None, pool: &self.pool, is_bulky, may_finish: !is_bulky };
        let (pooled, _) = in_flight.taken.insert(self.pool.get(caller.holder()).await?);
        let prepared = self.keeps_sessions.load(Ordering::Relaxed);
        let call = async { read(pooled.start(sql, parameters, prepared).await?).await };
        let outcome = timeout(self.call_timeout, call).await.unwrap_or(Err(Failure::TimedOut));
        match &outcome {
            Err(Failure::TimedOut | Failure::NoRoom(_)) => in_flight.may_finish = false,
            Err(failure) if failure.met_a_standby() => {
                drop(in_flight.taken.take().map(|(pooled, _)| Pooled::take(pooled)));
                self.pool.close_idle();
            }
            _ if is_bulky => drop(in_flight.taken.take().map(|(pooled, _)| Pooled::take(pooled))),
            _ => in_flight.taken = None,
        }
        outcome
    }
}

/// A connection whose call may be abandoned, because it timed out or its client left. It counts
/// against its caller until that call has ended, and no other call may queue behind it.
struct InFlight<'a> {
    taken: Option<(Pooled, Share)>,
    pool: &'a Arc<Pool>,
    is_bulky: bool,
    /// Most calls end in a moment, which is cheaper than a new connection.
    may_finish: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        const TO_FINISH: Duration = Duration::from_millis(500);
        const TO_CANCEL: Duration = Duration::from_secs(3);
        let Some((pooled, share)) = self.taken.take() else { return };
        let (pool, is_bulky, may_finish) = (self.pool.clone(), self.is_bulky, self.may_finish);
        tokio::spawn(async move {
            if may_finish && pooled.settles_within(TO_FINISH).await {
                drop(pooled);
            } else if is_bulky {
                // Its buffers are freed at once, without waiting for the call to end.
                let cancel = Pooled::take(pooled).cancel();
                cancel.await;
            } else {
                let connection = Pooled::take(pooled);
                connection.cancel().await;
                if !connection.settles_within(TO_CANCEL).await {
                    pool.close_idle();
                }
            }
            drop(share);
        });
    }
}
