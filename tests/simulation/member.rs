//! One connection of a crowd. It is a runner and a backend by turns.

use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::time::sleep;

use crate::crowd::Shared;
use crate::pick;
use crate::session::{Claim, Hold, Session, random_result};
use crate::workflows::{self, Generator};

pub struct Member {
    name: String,
    rng: Rng,
    session: Session,
    shared: Shared,
    workflow: Generator,
    held: Vec<Hold>,
    between_jobs: Vec<String>,
    unsealed: Vec<i64>,
}

impl Member {
    pub fn new(
        name: String,
        rng: Rng,
        session: Session,
        shared: Shared,
        workflow: Generator,
    ) -> Self {
        let (held, between_jobs, unsealed) = Default::default();
        shared.board().turns.insert(name.clone(), Instant::now());
        Self { name, rng, session, shared, workflow, held, between_jobs, unsealed }
    }

    pub async fn work(mut self) {
        while !self.shared.board().closing {
            self.meddle().await;
            self.serve().await;
        }
        while let Some(run) = self.unsealed.pop() {
            self.session.steer("seal_run($1)", run).await;
        }
        self.shared.board().quiet += 1;
        while !self.shared.board().closed {
            self.serve().await;
        }
    }

    /// What a backend does, and a runner that dies.
    async fn meddle(&mut self) {
        let (call, id) = {
            let (mut board, rng) = (self.shared.board(), &mut self.rng);
            match rng.u16(..400) {
                0 => ("cancel($1)", pick(rng, &board.open)),
                1 | 2 => ("cancel_job($1)", pick(rng, &board.queued)),
                3 => ("rerun($1)", pick(rng, &board.ended)),
                4 => ("rerun($1, false)", pick(rng, &board.ended)),
                5 => ("rerun_job($1)", board.results.last().map(|(job, ..)| *job)),
                6..10 => ("abandon", None),
                10 => ("set_priority($1, 1)", pick(rng, &board.open)),
                11 => ("set_priority($1, -1)", pick(rng, &board.open)),
                12..150 if board.vacancies > 0 => {
                    board.vacancies -= 1;
                    ("submit", None)
                }
                _ => ("seal_run($1)", self.unsealed.pop()),
            }
        };
        match (call, id) {
            ("submit", _) => self.submit().await,
            ("abandon", _) => self.abandon().await,
            (_, Some(id)) => drop(self.session.steer(call, id).await),
            (_, None) => {}
        }
    }

    /// A call that a crash may cut off needs one, to be repeated safely.
    fn request(&mut self) -> Option<String> {
        self.session.expects_crashes.then(|| format!("{:x}", self.rng.u64(..)))
    }

    async fn submit(&mut self) {
        let _names = self.shared.names.clone().read_owned().await;
        let project = pick(&mut self.rng, &self.shared.board().projects).unwrap();
        let workflow = (self.workflow)(&mut self.rng, &project);
        let (request, unsealed) = (self.request(), workflow.unsealed);
        let run = self.session.submit(&workflow, request.as_deref()).await;
        self.shared.board().ledger.workflows.insert(run, workflow);
        self.shared.board().runs += 1;
        if unsealed {
            self.session.add_step(run, &workflows::step(&mut self.rng)).await;
            self.unsealed.push(run);
        }
    }

    async fn abandon(&mut self) {
        let claim = Claim { lease: Some("20 milliseconds"), ..Claim::ANY };
        for hold in self.session.claim(&self.name, &claim).await {
            self.shared.board().ledger.witness(&hold);
            if self.rng.bool() {
                self.session.heartbeat(&hold.token).await;
            }
        }
    }

    /// What a runner does.
    async fn serve(&mut self) {
        match self.rng.u8(..14) {
            0..4 if !self.between_jobs.is_empty() => self.follow_batch().await,
            0..2 if self.held.len() < 3 => self.claim().await,
            _ if self.held.is_empty() => self.claim().await,
            2..10 => {
                let hold = pick(&mut self.rng, &self.held).unwrap();
                self.heartbeat(&hold).await;
            }
            _ => self.complete().await,
        }
        let mut board = self.shared.board();
        board.tally.add(std::mem::take(&mut self.session.tally));
        board.turns.insert(self.name.clone(), Instant::now());
    }

    async fn claim(&mut self) {
        let (mut claim, sent) = {
            let board = self.shared.board();
            (Claim::random(&mut self.rng, &board.projects, &board.queued), board.ledger.epoch)
        };
        claim.request = claim.request.or(self.request());
        let mut holds = self.session.claim(&self.name, &claim).await;
        if holds.is_empty() {
            self.shared.board().empty_claims += 1;
            sleep(Duration::from_millis(5)).await;
        } else if claim.request.is_some() && self.rng.u8(..4) == 0 {
            let mut again = self.session.claim(&self.name, &claim).await;
            // Members of a `claim_many` that got nothing may get a job now.
            let is_same =
                if claim.is_gathered { again.starts_with(&holds) } else { again == holds };
            assert!(
                is_same || holds.iter().any(|it| self.was_deleted(it)),
                "{again:?} after {holds:?}"
            );
            again.retain(|hold| holds.iter().all(|it| it.token != hold.token));
            holds.extend(again);
        }
        for hold in holds {
            self.take(hold, sent).await;
        }
    }

    async fn take(&mut self, hold: Hold, sent: u64) {
        // The claim may have overtaken the answer to the submission.
        while !self.shared.board().ledger.workflows.contains_key(&hold.run) {
            sleep(Duration::from_millis(1)).await;
        }
        self.shared.board().ledger.enter(&hold, &self.name, sent);
        if self.rng.u8(..12) == 0 {
            self.shared.board().ledger.forget(&hold);
            // A crash may cut off the answer, and the repeated call then finds nothing to release.
            let released = self.session.release(&hold.token).await;
            let is_excused = self.session.expects_crashes || self.was_deleted(&hold);
            return assert!(released || is_excused, "{hold:?}");
        }
        self.heartbeat(&hold).await;
        if !self.start_child(&hold).await {
            self.held.push(hold);
        }
    }

    /// False if the job is no trigger job, or starts no run.
    async fn start_child(&mut self, hold: &Hold) -> bool {
        let trigger = self.shared.board().ledger.workflows[&hold.run].trigger(&hold.name).cloned();
        let Some(trigger) = trigger else { return false };
        let _names = self.shared.names.clone().read_owned().await;
        // After a lost answer, the repeated call would not find the child of a deleted run.
        let _deleting = match self.session.expects_crashes {
            true => Some(self.shared.deleting.clone().lock_owned().await),
            false => None,
        };
        let child = {
            let mut board = self.shared.board();
            board.ledger.strike(hold.job);
            let other = pick(&mut self.rng, &board.projects).unwrap();
            trigger.child(&board.ledger.workflows[&hold.run].project, &other)
        };
        let Some(run) = self.session.start_child(&hold.token, &child).await else { return false };
        self.shared.board().ledger.workflows.insert(run, child);
        self.shared.board().runs += 1;
        true
    }

    fn was_deleted(&self, hold: &Hold) -> bool {
        self.shared.board().ledger.deleted.contains(&hold.run)
    }

    async fn heartbeat(&mut self, hold: &Hold) {
        let answer = self.session.heartbeat(&hold.token).await;
        assert!(answer != "lost" || self.was_deleted(hold), "{hold:?} was lost");
    }

    async fn complete(&mut self) {
        let holds = self.held.split_off(self.rng.usize(..self.held.len()));
        holds.iter().for_each(|hold| self.shared.board().ledger.strike(hold.job));
        let result = random_result(&mut self.rng);
        let outputs = workflows::outputs(&mut self.rng);
        for _ in 0..if self.rng.u8(..8) == 0 { 2 } else { 1 } {
            let recorded = self.session.complete(&holds, result, &outputs).await;
            let all = holds.iter().zip(&recorded).all(|(hold, &it)| it || self.was_deleted(hold));
            assert!(all, "{holds:?} gave {recorded:?}");
        }
        let mut board = self.shared.board();
        for Hold { job, attempt, token, batch, .. } in holds {
            board.acknowledged += 1;
            board.results.push((job, attempt, result));
            self.between_jobs.extend(batch.map(|_| token));
        }
    }

    async fn follow_batch(&mut self) {
        let (token, sent) = (self.between_jobs.remove(0), self.shared.board().ledger.epoch);
        match self.session.next_in_batch(&token).await {
            (Some(hold), _) => self.take(hold, sent).await,
            (None, true) => self.between_jobs.push(token),
            (None, false) => {}
        }
    }
}
