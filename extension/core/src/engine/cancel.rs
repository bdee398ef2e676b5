//! Cancelling runs, scopes and jobs. A running job is only told to stop, and keeps its slot.

use std::collections::HashSet;

use super::Engine;
use super::job_state::Transition;
use super::jobs::Finish;
use super::slots::Withdrawal;
use super::state::*;
use crate::error::Result;
use crate::front_end::{Ending, Verdict};
use crate::stored::{Allow, OnNewCommit, Start};

const BY_HAND: &str = "it was cancelled by hand";

impl Engine<'_> {
    pub fn cancel_run(&mut self, run: RunId) -> Result<()> {
        self.stop_run(run, &Finish::cancelled("its run was cancelled"))
    }

    /// Its children go with it, even if it has ended itself.
    pub(super) fn stop_run(&mut self, run: RunId, finish: &Finish) -> Result<()> {
        let root = self.rows.run(run)?.root;
        self.cancel_children(self.store.children(run));
        self.stop(&[root], finish)
    }

    pub fn cancel_job(&mut self, run: RunId, id: JobId) -> Result<()> {
        self.rows.run(run)?;
        let job = self.rows.job(id)?;
        match job.state {
            _ if job.state.status() == Status::Manual && job.policy.start == Start::Approved => {
                self.fail_waiting(id, "its deployment was rejected".to_owned())
            }
            // Its node has already counted it as skipped.
            State::Optional => self.drop_optional(id),
            State::AwaitingChild { .. } => {
                let child = self.child_of(run, id)?;
                self.cancel_children(child);
                self.stop_some(run, &[id], &Finish::cancelled(BY_HAND))
            }
            _ => self.stop_some(run, &[id], &Finish::cancelled(BY_HAND)),
        }
    }

    fn drop_optional(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        let job = self.rows.job(id)?;
        (job.finished_at, job.allowed_failure) = (Some(now), true);
        job.reason = Some(BY_HAND.to_owned());
        self.change_status(id, Transition::End(Ending::Cancelled)).map(drop)
    }

    /// Lets an older run of the same branch give way to `newer`, as far as its own rules say.
    /// Once no newer run could change it, it is hidden from them until a re-run or a play.
    pub fn supersede(&mut self, older: RunId, newer: RunId) -> Result<()> {
        self.make_room()?;
        let run = self.rows.run(older)?;
        let (root, branch) = (run.root, run.rules.branch.clone());
        let Some(branch) = branch.filter(|_| run.finished_at.is_none()) else { return Ok(()) };
        let finish = Finish::displaced(format!("replaced by run {newer}, of a newer commit"));
        let nodes = self.scope(root)?.node_ids();
        self.rows.load_legs(older, &nodes);
        let legs: Vec<JobId> =
            nodes.into_iter().flat_map(|node| self.rows.legs((older, node))).collect();
        let mut chosen = Vec::new();
        for leg in legs {
            let policy = &self.rows.job(leg)?.policy;
            let counts = if branch.on_new_commit == OnNewCommit::CancelRun {
                policy.shields_run
            } else {
                policy.interruptible
            };
            chosen.extend(counts.then_some(leg));
        }
        match branch.on_new_commit {
            OnNewCommit::Nothing => {}
            OnNewCommit::CancelInterruptible => self.stop_some(older, &chosen, &finish)?,
            OnNewCommit::CancelRun if self.any_ran(&chosen)? => {}
            OnNewCommit::CancelRun if self.any_started(older, &chosen)? => return Ok(()),
            OnNewCommit::CancelRun => self.stop(&[root], &finish)?,
        }
        self.store.set_branch(older, None);
        Ok(())
    }

    fn any_ran(&mut self, jobs: &[JobId]) -> Result<bool> {
        for &id in jobs {
            let status = self.rows.job(id)?.state.status();
            if matches!(status, Status::Ended(Ending::Success | Ending::Failure)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn any_started(&mut self, run: RunId, jobs: &[JobId]) -> Result<bool> {
        let running: HashSet<JobId> = self.store.running(run).into_iter().collect();
        for id in jobs {
            let job = self.rows.job(*id)?;
            // Waiting for a retry or a re-run, it has an attempt behind it.
            if !job.state.has_ended() && job.attempt > job.bounces || running.contains(id) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn fail_fast(&mut self, node: NodeKey, failed: JobId) -> Result<()> {
        let leg = self.rows.job(failed)?.leg;
        let legs = self.rows.legs(node);
        self.stop(
            &legs,
            &Finish::cancelled(format!("leg {leg} of its matrix failed, and fail-fast is on")),
        )
    }

    pub(super) fn cancel_after_failure(&mut self, run: RunId, failed: JobId) -> Result<()> {
        let reason = format!("job {failed} failed, which cancels its run");
        self.stop_run(run, &Finish::cancelled(reason))
    }

    /// Cancels jobs of a run that goes on.
    fn stop_some(&mut self, run: RunId, ids: &[JobId], finish: &Finish) -> Result<()> {
        self.stop(ids, finish)?;
        self.rows.run(run)?.forecast_fresh = false;
        if self.rows.run(run)?.rules.cancel_ends_wait {
            let mut emptied = Vec::new();
            for &id in ids {
                let key = self.rows.job(id)?.node_key();
                let node = self.rows.node(key)?;
                emptied
                    .extend((node.phase == Phase::Blocked && node.open_legs == 0).then_some(key.1));
            }
            self.decide_all(run, &emptied);
        }
        Ok(())
    }

    /// Cancels those of these jobs and callers that are neither ended nor stopping.
    pub(super) fn stop(&mut self, ids: &[JobId], finish: &Finish) -> Result<()> {
        let mut ticketed = Vec::new();
        for &id in ids {
            match self.rows.job(id)?.state {
                state if state.told_to_stop() => {}
                State::Ended { .. } | State::Optional => {}
                State::Ticketed { .. } => ticketed.push(id),
                State::RunningScope { .. } => self.stop_scope(id, finish)?,
                State::AwaitingChild { .. } => self.stop_awaiting(id, finish)?,
                _ => self.end_cancelled(id, finish)?,
            }
        }
        let Withdrawal { withdrawn, claimed } = self.withdraw(&ticketed)?;
        for id in withdrawn {
            self.end_cancelled(id, finish)?;
        }
        claimed.into_iter().try_for_each(|(id, attempt)| self.stop_attempt(id, attempt, finish))
    }

    pub(super) fn end_cancelled(&mut self, id: JobId, finish: &Finish) -> Result<()> {
        let allowed = self.rows.job(id)?.policy.allow == Allow::FailureOrCancel;
        self.end_job(id, Finish { allowed, ..finish.clone() })
    }

    pub(super) fn tell_to_stop(&mut self, id: JobId, finish: &Finish) -> Result<()> {
        let job = self.rows.job(id)?;
        (job.error, job.reason) = (finish.error.clone(), finish.reason.clone());
        self.transition(id, Transition::TellToStop).map(drop)
    }

    pub(super) fn stop_attempt(
        &mut self,
        id: JobId,
        LiveAttempt { number, runner, .. }: LiveAttempt,
        finish: &Finish,
    ) -> Result<()> {
        self.tell_to_stop(id, finish)?;
        let detail = finish.error.clone().or_else(|| finish.reason.clone());
        let event = Event::of_job(self.rows.job(id)?, "cancel_requested", detail);
        self.rows.event(Event { attempt: number, runner: Some(runner), ..event });
        Ok(())
    }

    fn stop_scope(&mut self, caller: JobId, finish: &Finish) -> Result<()> {
        self.tell_to_stop(caller, finish)?;
        let Job { run, node, .. } = *self.rows.job(caller)?;
        let open = self.open_nodes(caller)?;
        self.rows.load_legs(run, &Vec::from_iter(open.iter().map(|key| key.1)));
        let mut doomed = Vec::new();
        for key in open {
            let node = self.rows.node(key)?;
            // A blocked node that may outlive the cancel is asked once its needs have ended.
            let spared = node.outlives_cancel
                && (node.phase == Phase::Blocked || self.admit(key, true) == Ok(Verdict::Run));
            for leg in self.rows.legs(key) {
                // A caller that is spared still passes the cancel on, and each of its jobs is asked.
                doomed.extend((!spared || self.rows.job(leg)?.state.runs_scope()).then_some(leg));
            }
        }
        self.stop(&doomed, finish)?;
        if node.is_none() {
            self.close_batches(run)?;
            let event = Event::of_run(
                run,
                "cancel_requested",
                self.rows.run(run)?.attempt,
                finish.error.clone(),
            );
            self.rows.event(event);
        }
        self.tasks.push_back(super::Task::CloseScope(caller));
        Ok(())
    }
}
