//! The test's own count of who holds what. A job is entered after its claim has returned and struck
//! out before its completion is sent, so whatever the ledger shows at once really ran at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::limit::Limit;
use crate::session::Hold;
use crate::workflows::{Seat, Workflow};

#[derive(Default)]
pub struct Ledger {
    pub workflows: HashMap<i64, Workflow>,
    seats: HashMap<i64, Vec<Seat>>,
    attempts: HashSet<(i64, i32)>,
    /// The limits that each job is under, whether or not they are set.
    under: HashMap<i64, Vec<Limit>>,
    /// The size of each limit that is set, and the `epoch` from which it binds claims.
    limits: HashMap<Limit, (usize, u64)>,
    pub epoch: u64,
    /// A run is entered before its approval is sent.
    pub approved: HashSet<i64>,
    /// How often a claim took the last place under a cap of the workflow, and under each kind of limit.
    pub filled: u64,
    pub filled_limits: BTreeMap<&'static str, u64>,
}

impl Ledger {
    pub fn seats_of(&self, run: i64, name: &str, batch: Option<i64>) -> Vec<Seat> {
        self.workflows[&run].seats(run, name, batch)
    }

    pub fn takers(&self, pool: &str) -> HashSet<&str> {
        let seats = self.seats.values().flatten().filter(|seat| seat.pool == pool);
        seats.map(|seat| seat.taker.as_str()).collect()
    }

    fn running_under(&self, limit: &Limit) -> usize {
        self.under.values().filter(|limits| limits.contains(limit)).count()
    }

    pub fn has_room(&self, limit: &Limit) -> bool {
        self.limits.get(limit).is_none_or(|(size, _)| self.running_under(limit) < *size)
    }

    pub fn is_held(&self, run: i64) -> bool {
        self.workflows[&run].needs_approval && !self.approved.contains(&run)
    }

    pub fn attempts(&self) -> usize {
        self.attempts.len()
    }

    /// Notes an attempt without counting it, as its lease may already have run out.
    pub fn witness(&mut self, hold: &Hold) {
        assert!(self.attempts.insert((hold.job, hold.attempt)), "{hold:?} was handed out twice");
    }

    /// `sent` is the epoch in which the claim was sent.
    pub fn enter(&mut self, hold: &Hold, runner: &str, sent: u64) {
        self.witness(hold);
        assert!(!self.is_held(hold.run), "{hold:?} started before its run was approved");
        let seats = self.seats_of(hold.run, &hold.name, hold.batch);
        assert!(self.seats.insert(hold.job, seats.clone()).is_none(), "{hold:?} has two holders");
        for Seat { pool, size, .. } in seats {
            let takers = self.takers(&pool);
            assert!(
                takers.len() <= size,
                "{hold:?} passed the cap of {size} on {pool}: {takers:?}"
            );
            self.filled += u64::from(takers.len() == size);
        }

        let limits = Limit::all_over(&self.workflows[&hold.run].project, &hold.labels, runner);
        self.under.insert(hold.job, limits.clone());
        for limit in limits {
            let Some(&(size, _)) = self.limits.get(&limit).filter(|(_, since)| *since <= sent)
            else {
                continue;
            };
            let running = self.running_under(&limit);
            assert!(running <= size, "{hold:?} passed the limit of {size} on {limit:?}");
            if running == size {
                *self.filled_limits.entry(limit.kind()).or_default() += 1;
            }
        }
    }

    pub fn strike(&mut self, job: i64) {
        self.seats.remove(&job);
        self.under.remove(&job);
    }

    /// For a job that is about to be released, so that its next claim has the same number.
    pub fn forget(&mut self, hold: &Hold) {
        self.strike(hold.job);
        self.attempts.remove(&(hold.job, hold.attempt));
    }

    /// To be called with `None` before a limit is changed, and with its new size afterwards.
    pub fn set_limit(&mut self, limit: &Limit, size: Option<usize>) {
        self.epoch += 1;
        match size {
            Some(size) => self.limits.insert(limit.clone(), (size, self.epoch)),
            None => self.limits.remove(limit),
        };
    }
}
