//! The sets of labels that jobs ask for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use legwork_core::engine::state::LabelSet;
use legwork_core::stored::{Account, Labels};

use crate::pg::query;

/// A backend forgets all that it has looked up when it has this many.
const MOST_KEPT: usize = 10_000;

thread_local! {
    /// A set is named by the hash of its labels, so no entry can go out of date.
    static ACCOUNTS: RefCell<HashMap<LabelSet, Rc<[Account]>>> = RefCell::default();
}

/// Stores the set if it is new.
pub fn intern(labels: &Labels) -> LabelSet {
    let mut anchors = labels.anchors();
    anchors.truncate(labels.0.len().max(1));
    let accounts = Vec::from_iter(labels.accounts().iter().map(|account| account.0));
    query!("tickets/intern_label_set").run(&[&labels.id(), &labels.0, &anchors, &accounts]);
    labels.id()
}

/// The accounts of the set's labels, in order.
pub fn accounts(label_set: LabelSet) -> Rc<[Account]> {
    ACCOUNTS.with_borrow(|kept| kept.get(&label_set).cloned()).unwrap_or_else(|| {
        let found = query!("tickets/label_accounts").value(&[&label_set]);
        found.map(|accounts| remember(label_set, accounts)).unwrap_or_default()
    })
}

pub fn remember(label_set: LabelSet, accounts: Vec<i64>) -> Rc<[Account]> {
    let accounts: Rc<[Account]> = accounts.into_iter().map(Account).collect();
    ACCOUNTS.with_borrow_mut(|kept| {
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(label_set, Rc::clone(&accounts));
    });
    accounts
}
