//! Undoing one part of a call, so that the rest can go on.

use std::panic::AssertUnwindSafe;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgTryBuilder, pg_sys};

use crate::refusal::Refusal;

/// The classes of SQLSTATE that stored rows can cause. Others, such as a cancel, concern the whole call.
const DAMAGE: [&str; 5] = ["22", "23", "54", "P0", "XX"];

/// Runs `work` in a subtransaction. If stored rows make it fail, it is undone and the message returned.
pub fn contain_damage<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    contain(&DAMAGE, work).map_err(|refusal| refusal.message)
}

/// Runs `work` in a subtransaction, which is undone if it fails with a SQLSTATE of these classes.
pub fn contain<T>(classes: &[&str], work: impl FnOnce() -> T) -> Result<T, Refusal> {
    // SAFETY: the subtransaction ends on every path, and the caller's memory context and resource
    // owner are put back, as PL/pgSQL does for a block with an exception clause.
    unsafe {
        let (context, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        pg_sys::CurrentMemoryContext = context;
        let outcome = PgTryBuilder::new(AssertUnwindSafe(|| Ok(work())))
            .catch_others(|error| Err(Box::new(error)))
            .execute();
        match outcome {
            Ok(_) => pg_sys::ReleaseCurrentSubTransaction(),
            Err(_) => pg_sys::RollbackAndReleaseCurrentSubTransaction(),
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (context, owner);
        outcome.map_err(|error| {
            let (CaughtError::PostgresError(report)
            | CaughtError::ErrorReport(report)
            | CaughtError::RustPanic { ereport: report, .. }) = *error;
            let refusal = Refusal::new(report.sql_error_code(), report.message().to_owned());
            if !classes.iter().any(|class| refusal.sqlstate().starts_with(class)) {
                crate::refusal::raise(refusal);
            }
            refusal
        })
    }
}
