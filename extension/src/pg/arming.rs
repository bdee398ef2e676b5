//! An advisory lock with two sides. Any number of listeners may hold it together, and so may any
//! number of writers, but never some of each. SQL has no function for such a lock.

use pgrx::pg_sys::{self, LOCKMODE, LOCKTAG, LockAcquireResult};

/// Each of these modes conflicts with the other, and not with itself.
const LISTENER: LOCKMODE = pg_sys::ShareLock as LOCKMODE;
const WRITER: LOCKMODE = pg_sys::RowExclusiveLock as LOCKMODE;

pub struct Arming(pub i64);

impl Arming {
    /// Holds the lock for the session. False while a writer has it.
    pub fn arm(&self) -> bool {
        self.is_armed_here() || self.try_lock(LISTENER, true)
    }

    pub fn disarm(&self) {
        if self.is_armed_here() {
            // SAFETY: the tag outlives the call.
            unsafe { pg_sys::LockRelease(&self.tag(), LISTENER, true) };
        }
    }

    /// Whether any session is armed. If none is, none can arm until this transaction ends.
    pub fn is_armed(&self) -> bool {
        // A session's own lock never stands in its way.
        self.is_armed_here() || !self.try_lock(WRITER, false)
    }

    fn is_armed_here(&self) -> bool {
        // SAFETY: the tag outlives the call.
        unsafe {
            #[cfg(any(feature = "pg15", feature = "pg16"))]
            let held = pg_sys::LockHeldByMe(&self.tag(), LISTENER);
            #[cfg(not(any(feature = "pg15", feature = "pg16")))]
            let held = pg_sys::LockHeldByMe(&self.tag(), LISTENER, false);
            held
        }
    }

    fn try_lock(&self, mode: LOCKMODE, for_session: bool) -> bool {
        // SAFETY: the tag outlives the call.
        let outcome = unsafe { pg_sys::LockAcquire(&self.tag(), mode, for_session, true) };
        outcome != LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
    }

    /// The tag that Postgres makes for a bigint key.
    fn tag(&self) -> LOCKTAG {
        LOCKTAG {
            // SAFETY: it is set before any function runs, and never changes.
            locktag_field1: unsafe { pg_sys::MyDatabaseId }.to_u32(),
            locktag_field2: (self.0 >> 32) as u32,
            locktag_field3: self.0 as u32,
            locktag_field4: 1,
            locktag_type: pg_sys::LockTagType::LOCKTAG_ADVISORY as u8,
            locktag_lockmethodid: pg_sys::USER_LOCKMETHOD as u8,
        }
    }
}
