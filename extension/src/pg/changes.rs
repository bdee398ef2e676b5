//! Tells a backend that a table which it keeps a copy of has changed, at the cost of no statement.
//!
//! It uses the messages by which Postgres keeps its own caches fresh. A committing transaction sends
//! them before it frees its locks, so whoever gets one of those locks next also hears of the change.

use std::ffi::CStr;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use pgrx::pg_sys::{self, Datum, Oid};

pub struct Watched {
    name: &'static CStr,
    /// 0 until it is looked up, and again after each change, as the table may have been replaced.
    table: AtomicU32,
    changes: AtomicU64,
    registered: Once,
}

impl Watched {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, table: AtomicU32::new(0), changes: AtomicU64::new(0), registered: Once::new() }
    }

    /// A number that is different after each `announce`, here or in a committed transaction.
    pub fn version(&'static self) -> u64 {
        extern "C-unwind" fn heard(watched: Datum, table: Oid) {
            // SAFETY: this is the static that was registered below.
            let watched = unsafe { &*watched.cast_mut_ptr::<Watched>() };
            if table == Oid::INVALID || table.to_u32() == watched.table.load(Relaxed) {
                watched.forget();
            }
        }
        // SAFETY: the callback cannot fail, and Postgres never unloads a library.
        unsafe {
            self.registered.call_once(|| {
                pg_sys::CacheRegisterRelcacheCallback(Some(heard), std::ptr::from_ref(self).into());
            });
            pg_sys::AcceptInvalidationMessages();
        }
        if self.table.load(Relaxed) == 0 {
            self.table.store(super::relation(self.name).to_u32(), Relaxed);
        }
        self.changes.load(Relaxed)
    }

    /// Call it before writing the table.
    pub fn announce(&self) {
        // SAFETY: takes no pointer.
        unsafe { pg_sys::CacheInvalidateRelcacheByRelid(super::relation(self.name)) };
        self.forget();
    }

    /// Outdates this backend's copy alone.
    pub fn forget(&self) {
        self.table.store(0, Relaxed);
        self.changes.fetch_add(1, Relaxed);
    }
}
