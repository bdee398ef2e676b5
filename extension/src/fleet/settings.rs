//! A backend's copy of which accounts have limits, and of the weights in fair share.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use legwork_core::engine::state::Time;
use legwork_core::stored::Account;

use crate::pg::{self, Watched, query};

/// Restoring a dump announces no change, so a copy is not trusted for longer than this.
const LIFETIME_SECONDS: f64 = 30.0;

pub(super) static CHANGES: Watched = Watched::new(c"_accounts");

pub struct Settings {
    pub limited: HashSet<Account>,
    /// Of every owner that was configured, and of each project that was given one.
    pub weights: HashMap<Account, i32>,
    version: u64,
    expires_at: Time,
}

impl Settings {
    /// What it says of an account's limit stays true while this transaction is in that account's gate.
    pub fn current() -> Rc<Self> {
        thread_local!(static KEPT: RefCell<Option<Rc<Settings>>> = const { RefCell::new(None) });
        let (version, now) = (CHANGES.version(), pg::now());
        let is_fresh = |kept: &Rc<Self>| kept.version == version && now < kept.expires_at;
        KEPT.with_borrow(Clone::clone).filter(is_fresh).unwrap_or_else(|| {
            let settings = Rc::new(Self::read(version, now));
            KEPT.set(Some(Rc::clone(&settings)));
            settings
        })
    }

    fn read(version: u64, now: Time) -> Self {
        let (mut limited, mut weights) = (HashSet::new(), HashMap::new());
        let rows = pg::in_latest_snapshot(|| {
            query!("limits/settings")
                .rows(&[], |row| (row.next(), row.next(), row.next::<Option<i32>>()))
        });
        for (account, has_limit, weight) in rows {
            limited.extend(bool::then_some(has_limit, account));
            weights.extend(weight.map(|weight| (account, weight)));
        }
        Self { limited, weights, version, expires_at: now.after(LIFETIME_SECONDS) }
    }
}
