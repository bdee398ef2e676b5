//! The test's own count of who holds what. A job is entered after its claim has returned and struck
//! out before its completion is sent, so whatever the ledger shows at once really ran at once.

use std::collections::{HashMap, HashSet};

use crate::session::Hold;
use crate::workflows::{Seat, Workflow};

#[derive(Default)]
pub struct Ledger {
    pub workflows: HashMap<i64, Workflow>,
    seats: HashMap<i64, Vec<Seat>>,
    attempts: HashSet<(i64, i32)>,
    /// Each project's cap, and the `epoch` from which it binds claims.
    caps: HashMap<String, (usize, u64)>,
    pub epoch: u64,
    /// How often a claim took the last place under a cap of the workflow, and of the project.
    pub filled: u64,
    pub filled_projects: u64,
}

impl Ledger {
    pub fn seats_of(&self, run: i64, name: &str, batch: Option<i64>) -> Vec<Seat> {
        self.workflows[&run].seats(run, name, batch)
    }

    pub fn takers(&self, pool: &str) -> HashSet<&str> {
        let seats = self.seats.values().flatten().filter(|seat| seat.pool == pool);
        seats.map(|seat| seat.taker.as_str()).collect()
    }

    pub fn has_room(&self, project: &str) -> bool {
        self.caps.get(project).is_none_or(|(cap, _)| self.takers(project).len() < *cap)
    }

    pub fn attempts(&self) -> usize {
        self.attempts.len()
    }

    /// Notes an attempt without counting it, as its lease may already have run out.
    pub fn witness(&mut self, hold: &Hold) {
        assert!(self.attempts.insert((hold.job, hold.attempt)), "{hold:?} was handed out twice");
    }

    /// `sent` is the epoch in which the claim was sent.
    pub fn enter(&mut self, hold: &Hold, sent: u64) {
        self.witness(hold);
        let project = self.workflows[&hold.run].project.clone();
        let cap = self.caps.get(&project).filter(|(_, since)| *since <= sent);
        let size = cap.map_or(usize::MAX, |(cap, _)| *cap);
        let mut seats = self.seats_of(hold.run, &hold.name, hold.batch);
        seats.push(Seat { pool: project.clone(), size, taker: hold.job.to_string() });
        assert!(self.seats.insert(hold.job, seats.clone()).is_none(), "{hold:?} has two holders");
        for Seat { pool, size, .. } in seats {
            let takers = self.takers(&pool);
            assert!(
                takers.len() <= size,
                "{hold:?} passed the cap of {size} on {pool}: {takers:?}"
            );
            let full = u64::from(takers.len() == size);
            *if pool == project { &mut self.filled_projects } else { &mut self.filled } += full;
        }
    }

    pub fn strike(&mut self, job: i64) {
        self.seats.remove(&job);
    }

    /// To be called with `None` before a cap is changed, and with the new cap afterwards.
    pub fn set_cap(&mut self, project: &str, cap: Option<usize>) {
        self.epoch += 1;
        match cap {
            Some(cap) => self.caps.insert(project.to_owned(), (cap, self.epoch)),
            None => self.caps.remove(project),
        };
    }
}
