//! The test's own count of who holds what. A job is entered after its claim has returned and struck
//! out before its completion is sent, so whatever the ledger shows at once really ran at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::limit::{self, Limit};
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
    /// A run is entered before its deletion is sent, and its jobs count no more.
    pub deleted: HashSet<i64>,
    /// The project that is being renamed. Its jobs count against no owner meanwhile.
    moving: Option<String>,
    run_of: HashMap<i64, i64>,
    /// How often a claim took the last place under a cap of the workflow, and under each kind of limit.
    pub filled: u64,
    pub filled_limits: BTreeMap<&'static str, u64>,
    /// How many locks on workspaces were held in all.
    pub locked: usize,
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
        self.run_of.insert(hold.job, hold.run);
    }

    /// `sent` is the epoch in which the claim was sent.
    pub fn enter(&mut self, hold: &Hold, runner: &str, sent: u64) {
        self.witness(hold);
        if self.deleted.contains(&hold.run) {
            return;
        }
        assert!(!self.is_held(hold.run), "{hold:?} started before its run was approved");
        let mut seats = self.seats_of(hold.run, &hold.name, hold.batch);
        seats.extend(self.workflows[&hold.run].lock_seats(hold.job, &hold.locked));
        self.locked += hold.locked.len();
        assert!(self.seats.insert(hold.job, seats.clone()).is_none(), "{hold:?} has two holders");
        for Seat { pool, size, .. } in seats {
            let takers = self.takers(&pool);
            assert!(
                takers.len() <= size,
                "{hold:?} passed the cap of {size} on {pool}: {takers:?}"
            );
            self.filled += u64::from(takers.len() == size);
        }

        let project = &self.workflows[&hold.run].project;
        let mut limits = Limit::all_over(project, &hold.labels, runner);
        limits.retain(|it| it.kind() != "owner" || self.moving.as_ref() != Some(project));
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

    pub fn was_deleted(&self, job: i64) -> bool {
        self.deleted.contains(&self.run_of[&job])
    }

    pub fn delete_run(&mut self, run: i64) {
        self.deleted.insert(run);
        self.seats.retain(|job, _| self.run_of[job] != run);
        self.under.retain(|job, _| self.run_of[job] != run);
    }

    pub fn delete_project(&mut self, project: &str) {
        let runs = self.workflows.iter().filter(|(_, workflow)| workflow.project == project);
        Vec::from_iter(runs.map(|(run, _)| *run)).into_iter().for_each(|run| self.delete_run(run));
        self.set_limit(&Limit::Project(project.to_owned()), None);
    }

    /// To be called before the rename is sent.
    pub fn begin_rename(&mut self, old: &str) {
        let project = Limit::Project(old.to_owned());
        for limits in self.under.values_mut().filter(|limits| limits.contains(&project)) {
            limits.retain(|it| it.kind() != "owner");
        }
        self.moving = Some(old.to_owned());
    }

    pub fn end_rename(&mut self, new: &str) {
        let old = self.moving.take().unwrap();
        for workflow in self.workflows.values_mut().filter(|it| it.project == old) {
            new.clone_into(&mut workflow.project);
        }
        for seat in self.seats.values_mut().flatten() {
            if let Some(group) = seat.pool.strip_suffix(&format!(" of {old}")) {
                seat.pool = format!("{group} of {new}");
            }
        }
        let owner = Limit::Owner(limit::owner(new).to_owned());
        let (old, new) = (Limit::Project(old), Limit::Project(new.to_owned()));
        for limits in self.under.values_mut().filter(|limits| limits.contains(&old)) {
            limits.retain(|it| *it != old);
            limits.extend([new.clone(), owner.clone()]);
        }
        if let Some(cap) = self.limits.remove(&old) {
            self.limits.insert(new, cap);
        }
        // The jobs that came along may have taken the owner past its limit, which then binds only later claims.
        self.set_limit(&owner, self.limits.get(&owner).map(|(size, _)| *size));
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
