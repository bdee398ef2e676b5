//! Work for the last moment of a transaction, and notifications that cannot fail it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Once;

use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent, XactEvent};
use pgrx::{IntoDatum, direct_function_call, pg_guard};

/// An action that runs once just before an ordinary commit, and not before `PREPARE TRANSACTION`.
pub struct BeforeCommit(fn());

thread_local! {
    /// Each with the subtransaction that first asked for it.
    static REQUESTED: RefCell<Vec<(&'static BeforeCommit, SubTransactionId)>> =
        const { RefCell::new(Vec::new()) };
}

impl BeforeCommit {
    pub const fn new(action: fn()) -> Self {
        Self(action)
    }

    pub fn request(&'static self) {
        static REGISTERED: Once = Once::new();
        // SAFETY: Postgres never unloads a library.
        REGISTERED.call_once(|| unsafe {
            pg_sys::RegisterXactCallback(Some(transaction_ends), std::ptr::null_mut());
            pg_sys::RegisterSubXactCallback(Some(savepoint_ends), std::ptr::null_mut());
        });
        // SAFETY: a SQL function always runs in a transaction.
        let current = unsafe { pg_sys::GetCurrentSubTransactionId() };
        REQUESTED.with_borrow_mut(|requested| {
            if !requested.iter().any(|&(action, _)| std::ptr::eq(action, self)) {
                requested.push((self, current));
            }
        });
    }
}

#[pg_guard]
extern "C-unwind" fn transaction_ends(event: XactEvent::Type, _argument: *mut c_void) {
    let requested = REQUESTED.take();
    if event == XactEvent::XACT_EVENT_PRE_COMMIT {
        requested.iter().for_each(|(action, _)| action.0());
    }
}

extern "C-unwind" fn savepoint_ends(
    event: SubXactEvent::Type,
    ended: SubTransactionId,
    _: SubTransactionId,
    _: *mut c_void,
) {
    if event == SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
        // Ids rise, so any from this one on lay within it.
        REQUESTED.with_borrow_mut(|requested| requested.retain(|&(_, asker)| asker < ended));
    }
}

/// Sends nothing once Postgres's queue of notifications is half full, which is where it begins to
/// warn. Only for a `BeforeCommit`: the lock taken here holds up every other commit that notifies.
pub fn notify_if_room(channel: &str, payload: &str) {
    // SAFETY: a backend has one thread, and the functions get the arguments that SQL gives them.
    unsafe {
        // The commit would take this lock next. While it is held, nobody else can fill the queue.
        let no_timeout = LockTimeout((&raw mut pg_sys::LockTimeout).replace(0));
        let mode = pg_sys::AccessExclusiveLock as pg_sys::LOCKMODE;
        pg_sys::LockSharedObject(pg_sys::DatabaseRelationId, pg_sys::InvalidOid, 0, mode);
        drop(no_timeout);
        let usage = direct_function_call::<f64>(pg_sys::pg_notification_queue_usage, &[]);
        if usage.is_some_and(|usage| usage < 0.5) {
            let arguments = [channel.into_datum(), payload.into_datum()];
            pgrx::direct_function_call_as_datum(pg_sys::pg_notify, &arguments);
        }
    }
}

/// Puts `lock_timeout` back when dropped.
struct LockTimeout(i32);

impl Drop for LockTimeout {
    fn drop(&mut self) {
        // SAFETY: a backend has one thread.
        unsafe { pg_sys::LockTimeout = self.0 };
    }
}
