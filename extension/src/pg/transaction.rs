//! This transaction, and the others that it can see to have ended.

use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use legwork_core::engine::state::Time;
use pgrx::pg_sys::{self, SubXactEvent, XactEvent};

/// Assigns one if there is none yet.
pub fn transaction_id() -> i64 {
    super::require_primary();
    // SAFETY: a SQL function always runs in a transaction.
    unsafe { pg_sys::GetTopFullTransactionId() }.value as i64
}

/// The id that the next transaction to write will get.
pub fn next_transaction_id() -> i64 {
    // SAFETY: reads shared memory under its lock.
    unsafe { pg_sys::ReadNextFullTransactionId() }.value as i64
}

/// Every snapshot on this server sees all transactions below this one as ended.
pub fn oldest_xmin() -> i64 {
    // SAFETY: with no relation, it answers for all.
    let oldest = unsafe { pg_sys::GetOldestNonRemovableTransactionId(std::ptr::null_mut()) };
    widen(oldest, next_transaction_id())
}

/// Gives a 32-bit id the high bits that put it at or below `next`.
fn widen(id: pg_sys::TransactionId, next: i64) -> i64 {
    next - i64::from((next as u32).wrapping_sub(id.into_inner()))
}

pub fn transaction_start() -> Time {
    // SAFETY: a SQL function always runs in a transaction.
    Time(unsafe { pg_sys::GetCurrentTransactionStartTimestamp() })
}

/// A transaction that has written nothing holds no row lock.
pub fn has_written() -> bool {
    // SAFETY: as above.
    unsafe { pg_sys::GetTopFullTransactionIdIfAny() }.value != 0
}

/// Every transaction below `end` has ended, but for those in `open` and this one.
pub struct Snapshot {
    pub end: i64,
    pub open: Vec<i64>,
}

impl Snapshot {
    /// The next query sees at least what this one does.
    pub fn take() -> Self {
        // SAFETY: the snapshot is copied before anything can replace it, and `xip` has `xcnt` ids.
        unsafe {
            let snapshot = *pg_sys::GetTransactionSnapshot();
            let next = next_transaction_id();
            let widen = |id| widen(id, next);
            let open = (0..snapshot.xcnt as usize).map(|index| widen(*snapshot.xip.add(index)));
            Self { end: widen(snapshot.xmax), open: open.collect() }
        }
    }
}

static ROLLED_BACK: AtomicBool = AtomicBool::new(false);

/// Whether this backend may have undone some of its writes since the last call.
pub fn rolled_back_since_asked() -> bool {
    extern "C-unwind" fn transaction(event: XactEvent::Type, _: *mut c_void) {
        // A prepared transaction may be rolled back by another session.
        ROLLED_BACK.fetch_or(
            matches!(event, XactEvent::XACT_EVENT_ABORT | XactEvent::XACT_EVENT_PREPARE),
            Relaxed,
        );
    }
    extern "C-unwind" fn savepoint(
        event: SubXactEvent::Type,
        _: pg_sys::SubTransactionId,
        _: pg_sys::SubTransactionId,
        _: *mut c_void,
    ) {
        ROLLED_BACK.fetch_or(event == SubXactEvent::SUBXACT_EVENT_ABORT_SUB, Relaxed);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the callbacks cannot fail, and Postgres never unloads a library.
    REGISTERED.call_once(|| unsafe {
        pg_sys::RegisterXactCallback(Some(transaction), std::ptr::null_mut());
        pg_sys::RegisterSubXactCallback(Some(savepoint), std::ptr::null_mut());
    });
    ROLLED_BACK.swap(false, Relaxed)
}
