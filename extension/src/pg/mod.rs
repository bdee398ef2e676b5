//! Postgres's C interface behind safe calls. No other module has `unsafe`.
#![allow(unsafe_code)]

mod arity;
mod arming;
mod changes;
mod columns;
mod commit;
mod json;
mod planner;
mod query;
mod savepoint;
mod server;
mod text;
mod transaction;
mod value;

use std::cell::RefCell;
use std::ffi::CStr;

use legwork_core::engine::state::Time;
use pgrx::{IntoDatum, direct_function_call, pg_sys};

pub use arity::Arity;
pub use arming::Arming;
pub use changes::Watched;
pub use columns::{Columns, Row, Wanted};
pub(crate) use columns::{columns, give};
pub use commit::{BeforeCommit, notify_if_room};
pub use json::{Json, Jsonb};
pub use query::{MOST_ROWS, OneOrMany, Query, in_latest_snapshot, light_chunks};
pub(crate) use query::{one_or_many, query};
pub use savepoint::{contain, contain_damage};
pub use server::{now_and_lead, require_primary, system_identifier, timeline};
pub use transaction::{
    Snapshot, has_written, next_transaction_id, oldest_xmin, rolled_back_since_asked,
    transaction_id, transaction_start,
};
pub use value::AsText;

pub fn interrupt() {
    pgrx::check_for_interrupts!();
}

pub fn now() -> Time {
    // SAFETY: reads the system's clock.
    Time(unsafe { pg_sys::GetCurrentTimestamp() })
}

pub fn sleep(micros: i64) {
    // SAFETY: takes no pointer.
    unsafe { pg_sys::pg_usleep(micros) };
    interrupt();
}

/// Drawn many at a time, since each draw costs as much as half a statement.
pub fn random() -> u128 {
    thread_local!(static DRAWN: RefCell<Vec<u128>> = const { RefCell::new(Vec::new()) });
    DRAWN.with_borrow_mut(|drawn| {
        if drawn.is_empty() {
            let mut fresh = [0_u128; 64];
            // SAFETY: the buffer has the length given.
            if unsafe { pg_sys::pg_strong_random(fresh.as_mut_ptr().cast(), size_of_val(&fresh)) } {
                drawn.extend(fresh);
            }
        }
        drawn.pop().unwrap_or_else(|| pgrx::error!("could not generate a random token"))
    })
}

/// One of the extension's own.
pub fn relation(name: &CStr) -> pg_sys::Oid {
    // SAFETY: both names end in NUL.
    unsafe {
        pg_sys::get_relname_relid(
            name.as_ptr(),
            pg_sys::get_namespace_oid(c"legwork".as_ptr(), false),
        )
    }
}

pub fn sequence_value(name: &CStr) -> Option<i64> {
    // SAFETY: the function takes a regclass, and gives a bigint or null.
    unsafe { direct_function_call(pg_sys::pg_sequence_last_value, &[Some(relation(name).into())]) }
}

pub fn set_sequence(name: &CStr, value: i64) {
    // SAFETY: the function takes a regclass and a bigint, and gives a bigint.
    unsafe {
        direct_function_call::<i64>(
            pg_sys::setval_oid,
            &[Some(relation(name).into()), value.into_datum()],
        )
    };
}

pub enum Advisory {
    UntilCommit,
    SharedUntilCommit,
}

pub fn try_lock(kind: Advisory, key: i64) -> bool {
    let function = match kind {
        Advisory::UntilCommit => pg_sys::pg_try_advisory_xact_lock_int8,
        Advisory::SharedUntilCommit => pg_sys::pg_try_advisory_xact_lock_shared_int8,
    };
    // SAFETY: each takes a bigint and gives a boolean.
    unsafe { direct_function_call(function, &[key.into_datum()]) == Some(true) }
}

/// Whether no other transaction holds this advisory lock alone. It keeps no lock.
pub fn is_unlocked(key: i64) -> bool {
    // SAFETY: each takes a bigint and gives a boolean.
    let call =
        |function| unsafe { direct_function_call(function, &[key.into_datum()]) == Some(true) };
    let [lock, unlock]: [unsafe fn(pg_sys::FunctionCallInfo) -> pg_sys::Datum; 2] =
        [pg_sys::pg_try_advisory_lock_shared_int8, pg_sys::pg_advisory_unlock_shared_int8];
    call(lock) && call(unlock)
}

pub fn lock_until_commit(key: i64) {
    // SAFETY: the function takes a bigint and gives nothing.
    unsafe {
        pgrx::direct_function_call_as_datum(pg_sys::pg_advisory_xact_lock_int8, &[key.into_datum()])
    };
}

pub fn share_until_commit(key: i64) {
    let function = pg_sys::pg_advisory_xact_lock_shared_int8;
    // SAFETY: the function takes a bigint and gives nothing.
    unsafe { pgrx::direct_function_call_as_datum(function, &[key.into_datum()]) };
}

/// Runs `work` while no other backend runs any for this relation. The lock does not last until the commit.
pub fn alone<T>(relation: pg_sys::Oid, work: impl FnOnce() -> T) -> T {
    let (class, mode) = (pg_sys::RelationRelationId, pg_sys::ExclusiveLock as pg_sys::LOCKMODE);
    // SAFETY: neither takes a pointer, and after an error the abort releases the lock.
    unsafe { pg_sys::LockDatabaseObject(class, relation, 0, mode) };
    let value = work();
    // SAFETY: as above.
    unsafe { pg_sys::UnlockDatabaseObject(class, relation, 0, mode) };
    value
}
