//! What one key may hold of the service: open requests, bytes, and connections to the database.

mod requests;
mod shares;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub use requests::{OpenRequest, OpenRequests};
pub use shares::{Share, Shares};

/// A body is held once parsed, once encoded for Postgres, and once in the connection's buffer.
const COPIES_OF_A_BODY: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(secret: &str) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// Each rank has a reserve that those before it cannot use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rank {
    Client,
    Runner,
    Heartbeat,
}

/// Whom a use is counted against. A key's heartbeats are counted apart from its other calls.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Holder {
    pub rank: Rank,
    pub who: Who,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Who {
    /// A key that the database has vouched for.
    Key(Secret),
    /// A part of the service, or all who have shown no valid key.
    Named(&'static str),
}

/// The room for bodies and answers.
#[derive(Clone)]
pub struct Buffers {
    shares: Shares,
    patience: Duration,
}

impl Buffers {
    pub fn new(bytes: usize, patience: Duration) -> Self {
        return_large_blocks();
        Self { shares: Shares::new(bytes, [5, 7], bytes / 32), patience }
    }

    pub fn bytes_in_use(&self) -> usize {
        self.shares.in_use()
    }
}

/// Left to itself, glibc keeps freed blocks of up to 32 MiB, which adds half again to the peak.
fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator has no safe interface")]
    // SAFETY: it only sets a number, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}

#[derive(Debug)]
pub enum NoRoom {
    Now,
    /// It would not fit even if the service were idle.
    Ever {
        bytes: usize,
        most: usize,
    },
}

/// One request, or one task of the service. The room that it takes is freed with its last copy.
#[derive(Clone)]
pub struct Caller(Arc<Account>);

struct Account {
    holder: Holder,
    buffers: Option<Buffers>,
    room: Mutex<Room>,
}

#[derive(Default)]
struct Room {
    body_bytes: usize,
    body: Vec<Share>,
    answer: Option<Share>,
}

impl Caller {
    pub fn request(holder: Holder, buffers: &Buffers) -> Self {
        Self(Arc::new(Account { holder, buffers: Some(buffers.clone()), room: Mutex::default() }))
    }

    /// A part of the service. Its calls send and get few bytes, which are not counted.
    pub fn task(rank: Rank, name: &'static str) -> Self {
        Self::on_behalf_of(Holder { rank, who: Who::Named(name) })
    }

    /// Like `task`, but its connections count against `holder`.
    pub fn on_behalf_of(holder: Holder) -> Self {
        Self(Arc::new(Account { holder, buffers: None, room: Mutex::default() }))
    }

    pub fn holder(&self) -> &Holder {
        &self.0.holder
    }

    /// The size of the body that there is room for.
    pub fn body_bytes(&self) -> usize {
        self.0.room.lock().body_bytes
    }

    pub async fn make_room_for_body(&self, bytes: usize) -> Result<(), NoRoom> {
        let more = bytes.saturating_sub(self.body_bytes());
        let share = self.take(more * COPIES_OF_A_BODY).await?;
        let mut room = self.0.room.lock();
        room.body_bytes += more;
        room.body.extend(share);
        Ok(())
    }

    pub async fn make_room_for_answer(&self, bytes: usize) -> Result<(), NoRoom> {
        self.free_room_for_answer();
        let share = self.take(bytes).await?;
        self.0.room.lock().answer = share;
        Ok(())
    }

    /// False unless there is room now.
    pub fn try_room_for_answer(&self, bytes: usize) -> bool {
        let Some(buffers) = &self.0.buffers else { return true };
        self.free_room_for_answer();
        let share = buffers.shares.try_take(self.holder(), bytes);
        share.map(|share| self.0.room.lock().answer = Some(share)).is_some()
    }

    pub fn free_room_for_answer(&self) {
        self.0.room.lock().answer = None;
    }

    /// Counts an answer that exists already, such as an error, whether or not there is room.
    pub fn count_answer(&self, bytes: usize) {
        if let Some(buffers) = &self.0.buffers {
            let share = buffers.shares.force(self.holder(), bytes);
            self.0.room.lock().answer = Some(share);
        }
    }

    async fn take(&self, bytes: usize) -> Result<Option<Share>, NoRoom> {
        let Some(Buffers { shares, patience }) = self.0.buffers.as_ref().filter(|_| bytes > 0)
        else {
            return Ok(None);
        };
        let most = shares.most_at_once(self.holder().rank);
        if bytes > most {
            return Err(NoRoom::Ever { bytes, most });
        }
        let share = shares.take(self.holder(), bytes, Instant::now() + *patience).await;
        share.map(Some).ok_or(NoRoom::Now)
    }
}
