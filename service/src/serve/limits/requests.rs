//! Counts open requests, so that some connections are always left for other keys and for heartbeats.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Holder, Rank};

/// A key with fewer open than this is refused only when the service is all but full.
const FEW: usize = 4;
/// How many a key may have open for each one that is free. An idle fleet may share one key.
const PER_FREE: usize = 16;
/// So few drain before they time out, so a flood of heartbeats cannot pass for an outage.
const HEARTBEATS_PER_KEY: usize = 512;

pub struct OpenRequests {
    per_key: usize,
    connections: usize,
    counts: Arc<Mutex<Counts>>,
}

#[derive(Default)]
struct Counts {
    all: usize,
    by_holder: HashMap<Holder, usize>,
}

pub struct OpenRequest(Arc<Mutex<Counts>>, Holder);

impl OpenRequests {
    pub fn new(per_key: usize, connections: usize) -> Self {
        Self { per_key, connections, counts: Arc::default() }
    }

    /// The error is how many this holder has open.
    pub fn enter(&self, holder: &Holder) -> Result<OpenRequest, usize> {
        let mut counts = self.counts.lock();
        let held = counts.by_holder.get(holder).copied().unwrap_or_default();
        let free = self.connections.saturating_sub(counts.all);
        let reserve = self.connections.div_ceil(32);
        let (free, per_key) = match holder.rank {
            Rank::Heartbeat => (free, self.per_key.min(HEARTBEATS_PER_KEY)),
            _ => (free.saturating_sub(reserve), self.per_key),
        };
        let most = FEW.max(PER_FREE * free.saturating_sub(reserve)).min(per_key);
        if free == 0 || held >= most {
            return Err(held);
        }
        counts.all += 1;
        counts.by_holder.insert(holder.clone(), held + 1);
        Ok(OpenRequest(self.counts.clone(), holder.clone()))
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let mut counts = self.0.lock();
        counts.all -= 1;
        match counts.by_holder.get_mut(&self.1) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.by_holder.remove(&self.1)),
        }
    }
}
