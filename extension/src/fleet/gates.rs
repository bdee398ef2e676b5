//! A gate is an advisory lock that keeps a setting from changing under a call that relies on it.
//!
//! Whoever starts or ends a job shares the gates of its accounts until commit, whether or not they
//! have limits. Whoever sets or lifts a limit shuts that account's gate, and so can count its jobs
//! exactly. Passing a gate takes no statement.

use legwork_core::stored::{self, Account};

use crate::pg::{self, Advisory};

/// Accounts of one kind share this many, which bounds the locks of a transaction.
const GATES_OF_A_KIND: i64 = 128;
/// The bytes of "legwork", and one for the kind and the number.
const FIRST: i64 = 0x6c65_6777_6f72_0000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gate(i64);

impl Gate {
    pub fn of(account: Account) -> Self {
        Self::new(account.kind() as i64, account.0)
    }

    /// A runner's gate, which `drain` shuts.
    pub fn of_runner(name: &str) -> Self {
        Self::new(3, stored::hash([name]) >> 1)
    }

    fn new(kind: i64, id: i64) -> Self {
        Self(FIRST + kind * GATES_OF_A_KIND + id.rem_euclid(GATES_OF_A_KIND))
    }

    pub fn try_pass(self) -> bool {
        pg::try_lock(Advisory::SharedUntilCommit, self.0)
    }

    pub fn pass(self) {
        pg::share_until_commit(self.0);
    }

    pub fn shut(self) {
        pg::lock_until_commit(self.0);
    }
}
