//! The clients' open connections. When there are too many, a new one takes the place of the one
//! that has gone longest without serving a valid key.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// Longer headers make a connection's buffer grow for good, so only a few connections may have them.
const USUAL_HEADER_BYTES: usize = 8 << 10;
const WITH_LONG_HEADERS: usize = 64;

pub struct Peers {
    most: usize,
    long_headers: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: usize,
    /// How to close each connection that serves no key, oldest first.
    unprotected: BTreeMap<u64, Arc<Notify>>,
    serial: u64,
}

/// One connection.
pub struct Peer {
    peers: Arc<Peers>,
    evicted: Arc<Notify>,
    state: Mutex<PeerState>,
}

#[derive(Default)]
struct PeerState {
    /// Its key in `unprotected`.
    place: u64,
    protections: usize,
    /// Read so far of the next request's headers. `None` while a request is handled.
    header_bytes: Option<usize>,
    long_headers: Option<OwnedSemaphorePermit>,
}

/// Keeps a connection from being closed in favour of a new one.
pub struct Protection(Arc<Peer>);

impl Peers {
    pub fn new(most: usize) -> Arc<Self> {
        let long_headers = Arc::new(Semaphore::new(WITH_LONG_HEADERS));
        Arc::new(Self { most, long_headers, state: Mutex::default() })
    }

    /// `None` if every connection serves a key.
    pub fn admit(self: &Arc<Self>) -> Option<Arc<Peer>> {
        let mut state = self.state.lock();
        if state.open >= self.most {
            state.unprotected.pop_first()?.1.notify_one();
        }
        state.open += 1;
        let evicted = Arc::default();
        let place = state.expose(&evicted);
        let own = PeerState { place, header_bytes: Some(0), ..PeerState::default() };
        Some(Arc::new(Peer { peers: self.clone(), evicted, state: Mutex::new(own) }))
    }
}

impl State {
    fn expose(&mut self, evicted: &Arc<Notify>) -> u64 {
        self.serial += 1;
        self.unprotected.insert(self.serial, evicted.clone());
        self.serial
    }
}

impl Peer {
    pub fn protect(self: &Arc<Self>) -> Protection {
        let mut own = self.state.lock();
        own.protections += 1;
        self.peers.state.lock().unprotected.remove(&own.place);
        Protection(self.clone())
    }

    pub(super) async fn evicted(&self) {
        self.evicted.notified().await;
    }

    pub(super) fn set_handling(&self, handling: bool) {
        self.state.lock().header_bytes = (!handling).then_some(0);
    }

    /// False if the connection may not buffer this much more.
    pub(super) fn may_keep(&self, bytes: usize) -> bool {
        let own = &mut *self.state.lock();
        let Some(header_bytes) = &mut own.header_bytes else { return true };
        *header_bytes += bytes;
        if *header_bytes > USUAL_HEADER_BYTES && own.long_headers.is_none() {
            own.long_headers = self.peers.long_headers.clone().try_acquire_owned().ok();
            return own.long_headers.is_some();
        }
        true
    }
}

impl Drop for Protection {
    fn drop(&mut self) {
        let mut own = self.0.state.lock();
        own.protections -= 1;
        if own.protections == 0 {
            own.place = self.0.peers.state.lock().expose(&self.0.evicted);
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let mut state = self.peers.state.lock();
        state.open -= 1;
        state.unprotected.remove(&self.state.get_mut().place);
    }
}
