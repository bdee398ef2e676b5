//! The connections for requests. Who gets the next one is for `Shares` to say.
//!
//! New ones are opened in the background, and a call takes whichever comes first, a new one or
//! one that is given back. So calls go on while Postgres refuses further connections.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::endpoint::CONNECT_TIMEOUT;
use super::{Connection, Endpoint, Failure};
use crate::serve::limits::{Holder, Rank, Share, Shares};

/// Between tries at opening, while other connections work.
const RETRY: Duration = Duration::from_millis(250);

pub struct Pool {
    pub endpoint: Endpoint,
    size: usize,
    timeout: Duration,
    shares: Shares,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Pooled>,
    /// Each open connection holds a copy, so the copies count them.
    open: Arc<()>,
    opening: usize,
    waiting: VecDeque<oneshot::Sender<Result<Pooled, Failure>>>,
    /// When and why the last try at opening failed, if it did.
    refusal: Option<(Instant, String)>,
}

pub struct Pooled {
    pub connection: Connection,
    _counted: Arc<()>,
}

pub struct Status {
    pub size: usize,
    pub in_use: usize,
    pub waiting: usize,
}

impl State {
    fn open(&self) -> usize {
        Arc::strong_count(&self.open) - 1
    }

    fn hand_over(&mut self, mut pooled: Pooled) {
        while let Some(waiter) = self.waiting.pop_front() {
            match waiter.send(Ok(pooled)) {
                Err(Ok(unwanted)) => pooled = unwanted,
                _ => return,
            }
        }
        self.idle.push(pooled);
    }
}

impl Pool {
    pub fn new(endpoint: Endpoint, size: usize, timeout: Duration) -> Arc<Self> {
        let (shares, state) = (Shares::new(size, [4, 6], 0), Mutex::default());
        Arc::new(Self { endpoint, size, timeout, shares, state })
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        let connecting = state.waiting.iter().filter(|waiter| !waiter.is_closed()).count();
        Status {
            size: self.size,
            in_use: state.open() - state.idle.len(),
            waiting: self.shares.waiting() + connecting,
        }
    }

    /// The share is to be kept for as long as the connection is busy.
    pub async fn get(self: &Arc<Self>, holder: &Holder) -> Result<(Pooled, Share), Failure> {
        let deadline = Instant::now() + self.timeout;
        let share = self.shares.take(holder, 1, deadline).await.ok_or(Failure::PoolIsFull)?;
        let mut coming = {
            let mut state = self.state.lock();
            while let Some(pooled) = state.idle.pop() {
                if !pooled.connection.is_closed() {
                    return Ok((pooled, share));
                }
            }
            let (waiter, coming) = oneshot::channel();
            match holder.rank {
                Rank::Heartbeat => state.waiting.push_front(waiter),
                _ => state.waiting.push_back(waiter),
            }
            coming
        };
        loop {
            self.open_if_needed();
            if let Ok(outcome) = timeout(RETRY, &mut coming).await {
                return Ok((outcome.map_err(|_| Failure::Closed)??, share));
            }
            match (&self.state.lock().refusal, Instant::now()) {
                (Some((_, cause)), now) if now >= deadline => {
                    return Err(Failure::NoConnection(cause.clone()));
                }
                (None, now) if now >= deadline + CONNECT_TIMEOUT => {
                    return Err(Failure::NoConnection("connecting timed out".to_owned()));
                }
                _ => {}
            }
        }
    }

    pub fn give_back(&self, pooled: Pooled) {
        if !pooled.connection.is_closed() {
            self.state.lock().hand_over(pooled);
        }
    }

    /// For when one connection has shown that the others lead to a standby or a frozen host.
    pub fn close_idle(&self) {
        self.state.lock().idle.clear();
    }

    fn open_if_needed(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.waiting.retain(|waiter| !waiter.is_closed());
        let lately_refused = state.refusal.as_ref().is_some_and(|(at, _)| at.elapsed() < RETRY);
        if state.opening < state.waiting.len()
            && state.open() + state.opening < self.size
            && !(lately_refused && state.open() > 0)
        {
            state.opening += 1;
            tokio::spawn(self.clone().open());
        }
    }

    async fn open(self: Arc<Self>) {
        let opened = self.endpoint.connect(|_, _| {}).await;
        let mut state = self.state.lock();
        state.opening -= 1;
        match opened {
            Ok(connection) => {
                state.refusal = None;
                let pooled = Pooled { connection, _counted: state.open.clone() };
                state.hand_over(pooled);
            }
            Err(failure) => {
                let cause = failure.to_string();
                if state.open() + state.opening == 0 {
                    for waiter in state.waiting.drain(..) {
                        let _ = waiter.send(Err(Failure::NoConnection(cause.clone())));
                    }
                }
                state.refusal = Some((Instant::now(), cause));
            }
        }
    }
}
