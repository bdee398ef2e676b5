//! What a backend knows of each account, and the rule of fair share: serve whoever runs the fewest
//! jobs for their weight.

use std::cmp::Ordering;
use std::rc::Rc;

use indexmap::IndexMap;
use legwork_core::engine::state::Time;
use legwork_core::stored::Account;

use super::ration::{EARNED_BY_A_CLAIM, Ration};
use crate::fleet::Settings;
use crate::pg::{self, query};

/// An account's place in `Shares`. Claims compare thousands of accounts, too many to look each up.
pub type ShareId = usize;

struct Share {
    /// `None` for an owner that was never configured, and for a project that was given no weight.
    weight: Option<i32>,
    /// When this backend last gave it a job.
    served_at: Time,
    /// Its limit was full when this backend last looked.
    is_full: bool,
}

#[derive(Default)]
pub struct Shares {
    accounts: IndexMap<Account, Share>,
    settings: Option<Rc<Settings>>,
    full_limits: Ration,
    any_full: bool,
    any_weight: bool,
}

impl Shares {
    pub fn id(&mut self, account: Account) -> ShareId {
        let weight = self.settings.as_ref().and_then(|it| it.weights.get(&account).copied());
        let entry = self.accounts.entry(account);
        let id = entry.index();
        entry.or_insert(Share { weight, served_at: Time(i64::MIN), is_full: false });
        id
    }

    pub fn follow(&mut self, settings: Rc<Settings>) {
        if self.settings.as_ref().is_none_or(|known| !Rc::ptr_eq(known, &settings)) {
            for (account, share) in &mut self.accounts {
                share.weight = settings.weights.get(account).copied();
            }
            self.any_weight = !settings.weights.is_empty();
            self.settings = Some(settings);
            self.full_limits = Ration::default();
        }
    }

    /// Who competes on the project's behalf: its owner if that was configured, or else itself.
    pub fn contender(&self, project: ShareId, owner: ShareId) -> ShareId {
        if self.any_weight && self.accounts[owner].weight.is_some() { owner } else { project }
    }

    pub fn is_full(&self, id: ShareId) -> bool {
        self.any_full && self.accounts[id].is_full
    }

    pub fn has_full_limit(&self, accounts: &[Account]) -> bool {
        let is_full = |account| self.accounts.get(account).is_some_and(|share| share.is_full);
        self.any_full && accounts.iter().any(is_full)
    }

    pub fn note_full(&mut self, account: Account) {
        let id = self.id(account);
        (self.accounts[id].is_full, self.any_full) = (true, true);
    }

    /// Returns whether it read them.
    pub fn read_full_limits_if_due(&mut self) -> bool {
        let is_due = self.full_limits.is_due_after_earning(EARNED_BY_A_CLAIM, pg::now());
        (self.any_full && is_due).then(|| self.read_full_limits()).is_some()
    }

    pub fn read_full_limits(&mut self) {
        let full: Vec<Account> = query!("limits/full").column(&[]);
        self.accounts.values_mut().for_each(|share| share.is_full = false);
        self.any_full = false;
        full.into_iter().for_each(|account| self.note_full(account));
        let limits = self.settings.as_ref().map_or(0, |settings| settings.limited.len());
        self.full_limits.spend(limits as f64, pg::now());
    }
}

/// How one account stands in one claim.
#[derive(Clone, Copy)]
struct Standing {
    running: i32,
    weight: i32,
    /// Microseconds since its oldest offer was made or it was last served, whichever is later.
    waited: f32,
    /// Microseconds since it was last served.
    unserved: f32,
}

pub struct Standings {
    by_share: Vec<Standing>,
    now: Time,
    served: i64,
}

impl Standings {
    pub fn new(shares: &Shares) -> Self {
        let now = pg::now();
        let standing = |share: &Share| Standing {
            unserved: now.0.saturating_sub(share.served_at.0) as f32,
            running: 0,
            weight: share.weight.unwrap_or(1),
            waited: 0.0,
        };
        Self { by_share: shares.accounts.values().map(standing).collect(), now, served: 0 }
    }

    pub fn add_running(&mut self, id: ShareId, running: i32) {
        self.by_share[id].running += running;
    }

    pub fn add_offer(&mut self, id: ShareId, since: Time) {
        let standing = &mut self.by_share[id];
        standing.waited = standing.waited.max(standing.unserved.min((self.now.0 - since.0) as f32));
    }

    /// A new backend does not know who was served last. If it went by the age of offers alone, a
    /// fleet of short-lived connections would always serve the oldest backlog.
    pub fn draw_lots(&mut self) {
        for standing in &mut self.by_share {
            let uniform = (pg::random() as u32 >> 8) as f32 / (1 << 24) as f32;
            // The greatest of these, times the weight, falls to each in proportion to that weight.
            standing.waited = -1.0 / uniform.ln();
        }
    }

    /// Counts a job that this claim gives to the project.
    pub fn serve(&mut self, shares: &mut Shares, project: ShareId, contender: ShareId) {
        self.served += 1;
        for id in std::iter::once(project).chain((contender != project).then_some(contender)) {
            let standing = &mut self.by_share[id];
            standing.running += 1;
            // Among those served in this claim, the earliest has waited longest.
            standing.waited = -(self.served as f32) / standing.weight as f32;
            shares.accounts[id].served_at = self.now;
        }
    }

    /// `Less` if `one` is served before `other`. Among equals, the longest wait for the weight wins.
    pub fn compare(&self, one: ShareId, other: ShareId) -> Ordering {
        let (one, other) = (&self.by_share[one], &self.by_share[other]);
        let load =
            |own: &Standing, rival: &Standing| i64::from(own.running) * i64::from(rival.weight);
        let weighted_wait = |own: &Standing| own.waited * own.weight as f32;
        load(one, other)
            .cmp(&load(other, one))
            .then_with(|| weighted_wait(other).total_cmp(&weighted_wait(one)))
    }
}
