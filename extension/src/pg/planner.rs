//! Settings of the planner for the length of one query.

use pgrx::pg_sys;

/// A plan made while a table was tiny must still suit it with a million rows, so the planner is left
/// only index scans in index order. It may plan again at any call; SET clauses would cost every call.
pub struct Planner([bool; 5]);

impl Planner {
    fn switches() -> [*mut bool; 5] {
        use pg_sys::{enable_bitmapscan, enable_memoize, enable_seqscan, enable_sort, jit_enabled};
        [
            &raw mut enable_seqscan,
            &raw mut enable_bitmapscan,
            &raw mut enable_sort,
            &raw mut enable_memoize,
            &raw mut jit_enabled,
        ]
    }

    pub fn by_index() -> Self {
        // SAFETY: a backend has one thread, and `drop` runs on an error too.
        Self(Self::switches().map(|switch| unsafe { switch.replace(false) }))
    }
}

impl Drop for Planner {
    fn drop(&mut self) {
        // SAFETY: as above.
        Self::switches()
            .into_iter()
            .zip(self.0)
            .for_each(|(switch, before)| unsafe { switch.write(before) });
    }
}
