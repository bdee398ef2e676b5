//! Counts the jobs of one claim into their limits. It never waits for a lock.

use std::collections::BTreeMap;

use legwork_core::stored::Account;

use super::gates::Gate;
use super::limits::{Accounts, snapshot_is_too_old};
use super::settings::Settings;
use crate::pg::query;

/// Which account kept a job from starting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refused {
    Full(Account),
    /// Another transaction holds its limit or its gate.
    Busy(Account),
}

struct Locked {
    room: usize,
    taken: usize,
}

#[derive(Default)]
pub struct Tally {
    /// The accounts whose gates were passed, each with its limit if it has one.
    entered: BTreeMap<Account, Option<Locked>>,
}

impl Tally {
    /// Makes room for up to `wanted` jobs, and says for how many: at least one.
    pub fn reserve(&mut self, accounts: Accounts, wanted: usize) -> Result<usize, Refused> {
        let accounts = accounts.list();
        self.lock(&accounts, true)?;
        let mut granted = wanted;
        for account in &accounts {
            if let Some(Some(Locked { room, taken })) = self.entered.get(account) {
                granted = granted.min(room - taken);
                if granted == 0 {
                    return Err(Refused::Full(*account));
                }
            }
        }
        self.each_limit(&accounts, |limit| limit.taken += granted);
        Ok(granted)
    }

    /// For jobs that were reserved and then not taken.
    pub fn give_back(&mut self, accounts: Accounts, count: usize) {
        self.each_limit(&accounts.list(), |limit| limit.taken -= count);
    }

    pub fn save(self) {
        for (account, limit) in self.entered {
            if let Some(Locked { taken: taken @ 1.., .. }) = limit {
                query!("limits/add").run(&[&account, &(taken as i32)]);
            }
        }
    }

    /// For a sweep: whether it can count out a job of these accounts without waiting.
    pub fn try_lock(&mut self, accounts: Accounts) -> bool {
        self.lock(&accounts.list(), false).is_ok()
    }

    /// With `needs_room` it looks first, so that a claim which meets a full limit locks no other.
    fn lock(&mut self, accounts: &[Account], needs_room: bool) -> Result<(), Refused> {
        let mut new = accounts.to_vec();
        new.retain(|account| !self.entered.contains_key(account));
        if new.is_empty() {
            return Ok(());
        }
        if let Some(&shut) = new.iter().find(|&&account| !Gate::of(account).try_pass()) {
            return Err(Refused::Busy(shut));
        }
        let settings = Settings::current();
        let (limited, free): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|account| settings.limited.contains(account));
        self.entered.extend(free.into_iter().map(|account| (account, None)));
        let ids = Vec::from_iter(limited.iter().map(|account| account.0));
        if needs_room && !ids.is_empty() {
            let found =
                query!("limits/which_are_full").rows(&[&ids], |row| (row.next(), row.next()));
            if found.len() < ids.len() {
                snapshot_is_too_old();
            } else if let Some(&(full, _)) = found.iter().find(|(_, is_full)| *is_full) {
                return Err(Refused::Full(full));
            }
        }
        for account in limited {
            let room: i32 =
                query!("limits/try_lock").value(&[&account]).ok_or(Refused::Busy(account))?;
            self.entered.insert(account, Some(Locked { room: room.max(0) as usize, taken: 0 }));
        }
        Ok(())
    }

    fn each_limit(&mut self, accounts: &[Account], change: impl Fn(&mut Locked)) {
        for account in accounts {
            self.entered.get_mut(account).into_iter().flatten().for_each(&change);
        }
    }
}
