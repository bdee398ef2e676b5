//! Re-runs, and playing manual jobs. Both may reopen nodes that have ended, so they load the whole
//! run and count it again.

use std::collections::HashSet;

use super::Engine;
use super::job_state::Transition;
use super::state::*;
use crate::error::{Error, Kind, Result};
use crate::front_end::Ending;
use crate::stored::RerunLimit;
use crate::submission::{Files, to_json};

pub enum Rerun {
    /// With the called files to use from now on, if they are new.
    All(Option<Files>),
    Failed,
    Job(JobId),
}

enum Visit {
    /// A leg of the node goes again, so the node and the callers around it are open again.
    Reopen(NodeKey),
    /// Every leg of the node goes again.
    Repeat(NodeKey),
    /// The node comes after one that was reopened.
    Follow(NodeKey),
}

fn conflict<T>(message: String) -> Result<T> {
    Err(Error::new(Kind::Conflict, message))
}

impl Engine<'_> {
    pub fn play(&mut self, run: RunId, id: JobId) -> Result<()> {
        let row = self.rows.run(run)?;
        if row.is_held() {
            return conflict(format!("run {run} was not approved, so its jobs cannot be played"));
        }
        let root = row.root;
        let job = self.rows.job(id)?;
        match job.state {
            State::Delayed => self.move_to_queue(id),
            State::Optional => {
                self.refuse_while_stopping(run, root)?;
                self.refuse_to_reopen_past_group(run)?;
                self.queue_counted_job(run, id)
            }
            State::Manual { .. } if job.policy.piece.is_some() => self.approve_step(id),
            _ if job.state.status() == Status::Manual => self.move_to_queue(id),
            _ => conflict(format!("job {id} is not manual or delayed, so it cannot be played")),
        }
    }

    pub fn was_rerun(&mut self, run: RunId) -> Result<bool> {
        Ok(self.rows.run(run)?.attempt > 1)
    }

    /// For a job that has ended, and whose child is open again. Its attempt goes on.
    pub(super) fn reopen_for_child(&mut self, run: RunId, id: JobId) -> Result<()> {
        let root = self.rows.run(run)?.root;
        if self.is_stopping(root)? {
            return Ok(());
        }
        let job = self.rows.job(id)?;
        (job.finished_at, job.allowed_failure, job.error, job.reason) = (None, false, None, None);
        self.queue_counted_job(run, id)
    }

    /// Queues a job that its node has already counted, and opens again what was skipped after it.
    fn queue_counted_job(&mut self, run: RunId, id: JobId) -> Result<()> {
        let (key, nodes) = (self.rows.job(id)?.node_key(), self.load_run(run)?);
        self.transition(id, Transition::Reset)?;
        self.reopen(run, &nodes, vec![Visit::Reopen(key)], false)?;
        self.rows.node(key)?.phase = Phase::Open;
        // This is no new attempt of the run, so it keeps its start.
        let started_at = self.rows.run(run)?.started_at;
        self.resume(run, started_at)?;
        self.move_to_queue(id)
    }

    pub fn rerun(&mut self, run: RunId, what: Rerun) -> Result<()> {
        self.check_rerun(run)?;
        let nodes = self.load_run(run)?;
        let mut visits = Vec::new();
        for &key in &nodes {
            if let Rerun::All(_) = what {
                visits.push(Visit::Repeat(key));
                continue;
            }
            let visited = visits.len();
            for leg in self.rows.legs(key) {
                let job = self.rows.job(leg)?;
                let chosen = match what {
                    Rerun::Job(id) => id == leg && job.state.has_ended(),
                    _ => matches!(
                        job.state.status(),
                        Status::Ended(Ending::Failure | Ending::Cancelled)
                    ),
                };
                if chosen {
                    // A step's approval holds even for those of its pieces that never started.
                    let played =
                        job.started_at.is_some() || job.played && job.policy.piece.is_some();
                    // If a caller failed only on its outputs, all its jobs run again to give new ones.
                    let sound = job.scope.filter(|scope| scope.result <= Ending::Success);
                    let inner = sound.map(Scope::node_ids).unwrap_or_default();
                    visits.extend(inner.into_iter().map(|id| Visit::Repeat((run, id))));
                    self.reset(leg)?;
                    if let Rerun::Job(_) = what {
                        self.forget_all_workspaces(leg)?;
                    }
                    self.rows.job(leg)?.played = played;
                    visits.push(Visit::Reopen(key));
                }
            }
            if visits.len() > visited
                && self.rows.node(key)?.late
                && self.ask(key, |front_end, node, _| front_end.varies_by_attempt(node))?
            {
                self.rows.node(key)?.unexpanded = true;
            }
        }
        match &what {
            Rerun::Job(id) if visits.is_empty() => {
                return conflict(format!("job {id} has not ended, so it cannot be re-run"));
            }
            Rerun::Failed if visits.is_empty() => {
                return conflict(format!("run {run} has no failed or cancelled job to re-run"));
            }
            Rerun::All(_) if self.rows.run(run)?.finished_at.is_none() => {
                return conflict(format!("run {run} has not finished"));
            }
            Rerun::All(Some(files)) => self.renew_files(run, files)?,
            _ => {}
        }
        if let Some(context) = self.rows.session(run)?.front_end.rerun_context()? {
            self.rows.set_text(run, CONTEXT, context);
        }
        let repeat_dependents = self.rows.run(run)?.rules.rerun_repeats_dependents;
        self.reopen(run, &nodes, visits, repeat_dependents)?;
        let row = self.rows.run(run)?;
        row.attempt += 1;
        row.approval.take_if(|approval| *approval == Approval::Given);
        self.resume(run, None)?;
        self.keep_errors_of_callers(run, &nodes)
    }

    /// A failed caller that does not go again still fails its run, and only the run can say why.
    fn keep_errors_of_callers(&mut self, run: RunId, nodes: &[NodeKey]) -> Result<()> {
        for &key in nodes {
            for leg in self.rows.legs(key) {
                let job = self.rows.job(leg)?;
                let failed =
                    job.is_caller() && job.state.status() == Status::Ended(Ending::Failure);
                if let Some(error) = job.error.clone().filter(|_| failed) {
                    self.rows.run(run)?.error = Some(error);
                }
            }
        }
        Ok(())
    }

    fn check_rerun(&mut self, run: RunId) -> Result<()> {
        let row = self.rows.run(run)?.clone();
        if row.finished_at.is_none() && row.rules.rerun_repeats_dependents {
            return conflict(format!("run {run} has not finished, so it cannot be re-run"));
        }
        if let Some(RerunLimit { count, seconds: age }) = row.rules.rerun_limit
            && (row.attempt as u32 > count || self.now() > row.created_at.after(age))
        {
            return Err(Error::limit(format!(
                "the limit is {count} re-runs within {} days of submission",
                age / 86_400
            )));
        }
        self.refuse_while_stopping(run, row.root)?;
        self.refuse_to_reopen_past_group(run)
    }

    pub(super) fn is_stopping(&mut self, root: JobId) -> Result<bool> {
        let state = self.rows.job(root)?.state;
        Ok(state.told_to_stop() && !state.has_ended())
    }

    fn refuse_while_stopping(&mut self, run: RunId, root: JobId) -> Result<()> {
        if self.is_stopping(root)? {
            return conflict(format!("run {run} is being cancelled; try again when it has ended"));
        }
        Ok(())
    }

    /// Lets every caller be expanded again from these files, or refuses them as `submit` would.
    fn renew_files(&mut self, run: RunId, files: &Files) -> Result<()> {
        self.rows.set_text(run, FILES, to_json(files));
        let root = self.rows.run(run)?.root;
        for id in self.scope(root)?.node_ids() {
            let key = (run, id);
            if self.rows.node(key)?.definition.is_some()
                && self
                    .ask(key, |front_end, node, budget| front_end.uses_files(node, files, budget))?
            {
                self.rows.node(key)?.unexpanded = true;
            }
        }
        Ok(())
    }

    /// Loads every node of the run with its links and legs.
    fn load_run(&mut self, run: RunId) -> Result<Vec<NodeKey>> {
        let (mut callers, mut nodes) = (vec![self.rows.run(run)?.root], Vec::new());
        while let Some(caller) = callers.pop() {
            let ids = self.scope(caller)?.node_ids();
            self.rows.load_nodes(run, &ids);
            self.rows.load_links(run, &ids);
            self.rows.load_legs(run, &ids);
            for id in ids {
                nodes.push((run, id));
                for leg in self.rows.legs((run, id)) {
                    callers.extend(self.rows.job(leg)?.scope.map(|_| leg));
                }
            }
        }
        Ok(nodes)
    }

    fn reopen(
        &mut self,
        run: RunId,
        nodes: &[NodeKey],
        mut visits: Vec<Visit>,
        repeat_dependents: bool,
    ) -> Result<()> {
        let (mut reopened, mut repeated, mut followed) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some(visit) = visits.pop() {
            match visit {
                Visit::Reopen(key) if reopened.insert(key) => {
                    let node = self.rows.node(key)?;
                    node.phase = Phase::Blocked;
                    let caller = node.caller;
                    if self.caller(caller)?.is_some() {
                        self.reset(caller)?;
                        visits.push(Visit::Reopen(self.rows.job(caller)?.node_key()));
                    }
                    visits.extend(
                        self.rows.links(key)?.dependents.iter().map(|&id| Visit::Follow((run, id))),
                    );
                }
                Visit::Repeat(key) if repeated.insert(key) => {
                    let node = self.rows.node(key)?;
                    node.unexpanded |= node.late;
                    for leg in self.rows.legs(key) {
                        self.reset(leg)?;
                        self.forget_all_workspaces(leg)?;
                        let inner =
                            self.rows.job(leg)?.scope.map(Scope::node_ids).unwrap_or_default();
                        visits.extend(inner.into_iter().map(|id| Visit::Repeat((run, id))));
                    }
                    visits.push(Visit::Reopen(key));
                }
                Visit::Follow(key) if followed.insert(key) => {
                    if repeat_dependents || self.was_skipped(key)? {
                        visits.push(Visit::Repeat(key));
                    } else {
                        visits.extend(
                            self.rows
                                .links(key)?
                                .dependents
                                .iter()
                                .map(|&id| Visit::Follow((run, id))),
                        );
                    }
                }
                _ => {}
            }
        }
        self.recount(nodes)
    }

    /// True of a barrier too, which has no legs.
    fn was_skipped(&mut self, key: NodeKey) -> Result<bool> {
        for leg in self.rows.legs(key) {
            if self.rows.job(leg)?.state.status() != Status::Ended(Ending::Skipped) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes a job or caller back to before it began, keeping the attempt that it had.
    fn reset(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        if job.state == State::Blocked {
            return Ok(());
        }
        let Job { leg, label_set, place, placeholder, scope, attempt, state, .. } = *job;
        let fresh = Job {
            leg,
            label_set,
            place,
            placeholder,
            scope,
            attempt,
            state,
            plan_error: job.plan_error.clone(),
            ..Job::new(id, job.run, job.node, job.policy.clone())
        };
        let past = std::mem::replace(job, fresh);
        self.forget_unfinished_workspaces(id)?;
        let run = self.rows.run(past.run)?;
        run.output_bytes -=
            past.outputs.as_ref().map_or(0, |outputs| outputs.len() as i32).min(run.output_bytes);
        if let (None, State::Ended { ending, .. }) = (scope, state) {
            self.rows.keep_past_attempt(past, ending)?;
        }
        self.change_status(id, Transition::Reset).map(drop)
    }

    fn recount(&mut self, nodes: &[NodeKey]) -> Result<()> {
        let mut counted = HashSet::new();
        for &key in nodes {
            if self.rows.node(key)?.phase == Phase::Blocked {
                self.recount_legs(key)?;
                self.recount_waits(key)?;
            }
            let Node { caller, phase, result, definition, .. } = *self.rows.node(key)?;
            let scope = self.scope(caller)?;
            if counted.insert(caller) {
                (scope.open_nodes, scope.result) = (0, Ending::Skipped);
            }
            if phase != Phase::Ended {
                scope.open_nodes += 1;
            } else if definition.is_some() {
                scope.result = scope.result.max(result);
            }
        }
        Ok(())
    }

    /// `started_at` is for a run that had finished.
    fn resume(&mut self, run: RunId, started_at: Option<Time>) -> Result<()> {
        let row = self.rows.run(run)?;
        if let Some(branch) = row.rules.branch.as_ref().filter(|_| !row.is_held()) {
            self.store.set_branch(run, branch.yields_on());
        }
        let row = self.rows.run(run)?;
        let (root, is_held) = (row.root, row.is_held());
        if !self.rows.job(root)?.state.has_ended() {
            return if is_held { Ok(()) } else { self.start_scope(root) };
        }
        self.reset(root)?;
        let row = self.rows.run(run)?;
        (row.error, row.started_at, row.finished_at) = (None, started_at, None);
        self.set_run_status(run, Status::Queued)?;
        self.tell_parent(run, true)?;
        self.start_run(run)
    }
}
