//! The connections for requests. Who gets the next one is for `Shares` to say.

use std::time::Duration;

use deadpool::managed::{self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult};
use tokio::time::{Instant, sleep};

use super::{Connection, Endpoint, Failure};
use crate::serve::limits::{Holder, Share, Shares};

/// While Postgres refuses new connections, a call looks this often for one that was given back.
const RETRY: Duration = Duration::from_millis(25);

/// Dropping it gives it back to the pool.
pub type Pooled = managed::Object<Endpoint>;

pub struct Pool {
    connections: managed::Pool<Endpoint>,
    timeout: Duration,
    shares: Shares,
}

pub struct Status {
    pub size: usize,
    pub in_use: usize,
    pub waiting: usize,
}

impl managed::Manager for Endpoint {
    type Type = Connection;
    type Error = Failure;

    async fn create(&self) -> Result<Connection, Failure> {
        self.connect(|_, _| {}).await
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Failure> {
        if connection.is_closed() { Err(RecycleError::Backend(Failure::Closed)) } else { Ok(()) }
    }
}

impl Pool {
    pub fn new(endpoint: Endpoint, size: usize, timeout: Duration) -> anyhow::Result<Self> {
        // The backend that worked last has the warmest caches, and the fewest new offers to read.
        let connections = managed::Pool::builder(endpoint).queue_mode(QueueMode::Lifo);
        let connections = connections.max_size(size).build()?;
        Ok(Self { connections, timeout, shares: Shares::new(size, [4, 6], 0) })
    }

    pub fn endpoint(&self) -> &Endpoint {
        self.connections.manager()
    }

    pub fn status(&self) -> Status {
        let status = self.connections.status();
        Status {
            size: status.max_size,
            in_use: status.size - status.available,
            waiting: self.shares.waiting() + status.waiting,
        }
    }

    /// The share is to be kept for as long as the connection is busy.
    pub async fn get(&self, holder: &Holder) -> Result<(Pooled, Share), Failure> {
        let deadline = Instant::now() + self.timeout;
        let share = self.shares.take(holder, 1, deadline).await.ok_or(Failure::PoolIsFull)?;
        loop {
            match self.connections.get().await {
                Ok(pooled) => return Ok((pooled, share)),
                Err(_) if self.connections.status().size > 0 && Instant::now() < deadline => {
                    sleep(RETRY).await
                }
                Err(PoolError::Backend(failure)) => {
                    return Err(Failure::NoConnection(failure.to_string()));
                }
                Err(error) => return Err(Failure::NoConnection(error.to_string())),
            }
        }
    }

    /// For when one connection has shown that the others lead to a standby or a frozen host.
    pub fn close_idle(&self) {
        self.connections.retain(|_, _| false);
    }
}
