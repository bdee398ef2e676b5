//! Scopes: the nodes of a run, or of one use of a reusable workflow. The job that runs a scope is
//! its caller, and ends with the scope's last node. A run's own caller is its root.

use super::job_state::Transition;
use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::error::{Error, Result};
use crate::front_end::{Ending, Outputs};

impl Engine<'_> {
    pub(super) fn scope(&mut self, caller: JobId) -> Result<&mut Scope> {
        let scope = self.rows.job(caller)?.scope.as_mut();
        scope.ok_or_else(|| Error::damaged(format!("job {caller} has lost its scope")))
    }

    /// The caller whose scope the job is in; `None` for a root.
    pub(super) fn caller(&mut self, job: JobId) -> Result<Option<JobId>> {
        let Job { run, node, .. } = *self.rows.job(job)?;
        node.map(|node| Ok(self.rows.node((run, node))?.caller)).transpose()
    }

    /// The nodes of a caller's scope that have not ended.
    pub(super) fn open_nodes(&mut self, caller: JobId) -> Result<Vec<NodeKey>> {
        let (run, ids) = (self.rows.job(caller)?.run, self.scope(caller)?.node_ids());
        self.rows.load_nodes(run, &ids);
        let mut open = Vec::new();
        for id in ids {
            open.extend((self.rows.node((run, id))?.phase != Phase::Ended).then_some((run, id)));
        }
        Ok(open)
    }

    pub(super) fn start_run(&mut self, run: RunId) -> Result<()> {
        let now = self.now();
        let row = self.rows.run(run)?;
        if row.is_held() {
            return self.hold(run);
        }
        let (root, limit) =
            (row.root, row.rules.run_limit.into_iter().chain(row.rules.queue_limit).min());
        row.review_at = limit.map(|limit| now.after(limit));
        self.move_to_first_wait(root)
    }

    pub(super) fn start_scope(&mut self, caller: JobId) -> Result<()> {
        self.transition(caller, Transition::StartScope)?;
        if let Some(outer) = self.caller(caller)?
            && self.rows.job(outer)?.state.told_to_stop()
        {
            let finish = Finish::like(self.rows.job(outer)?);
            self.tell_to_stop(caller, &finish)?;
        }
        self.list_upcoming(caller)?;
        let run = self.rows.job(caller)?.run;
        let mut unblocked = Vec::new();
        for key in self.open_nodes(caller)? {
            unblocked.extend((self.rows.node(key)?.waits_left == 0).then_some(key.1));
        }
        self.decide_all(run, &unblocked);
        self.tasks.push_back(Task::CloseScope(caller));
        Ok(())
    }

    pub(super) fn close_scope(&mut self, caller: JobId) -> Result<()> {
        let scope = *self.scope(caller)?;
        let job = self.rows.job(caller)?;
        if !job.state.runs_scope() || scope.open_nodes > 0 {
            return Ok(());
        }
        let (is_root, key) = (job.node.is_none(), job.node_key());
        let cancel = job.state.told_to_stop().then(|| Finish::like(job));
        let run = self.rows.run(key.0)?;
        let mut finish = match cancel {
            Some(_) if run.rules.failure_outranks_cancel && scope.result == Ending::Failure => {
                Finish::plain(Ending::Failure)
            }
            Some(cancel) if is_root || scope.result == Ending::Cancelled => cancel,
            None if is_root && !run.sealed && scope.result <= Ending::Success => return Ok(()),
            None if is_root => Finish::plain(scope.result.max(run.rules.with_no_work)),
            _ => Finish::plain(scope.result),
        };
        if !is_root {
            match self.scope_outputs(key.0, scope) {
                Ok(outputs) if outputs.is_empty() => {}
                Ok(outputs) => {
                    finish = self.keep_outputs(caller, outputs.text().to_owned())?.unwrap_or(finish)
                }
                // When its jobs did not succeed, their outputs are expected to be missing.
                Err(_) if finish.ending != Ending::Success => {}
                Err(error) => {
                    finish = Finish::failed(error.in_job(&self.rows.node(key)?.key).to_string())
                }
            }
        }
        self.end_job(caller, finish)
    }

    fn scope_outputs(&mut self, run: RunId, scope: Scope) -> Result<Outputs> {
        let text = self.rows.text(run, scope.text)?;
        let nodes = self.rows.outcomes(run, &scope.node_ids())?;
        let session = self.rows.session(run)?;
        session.front_end.scope_outputs(&text, &nodes, &session.budget)
    }

    /// Ends everything inside a scope that never started, the way that its caller ends.
    /// Returns the worst result inside it, which may be from before a re-run.
    pub(super) fn abandon_scope(&mut self, caller: JobId, finish: &Finish) -> Result<Ending> {
        let mut worst = finish.ending;
        for key in self.open_nodes(caller)? {
            self.rows.node(key)?.phase = Phase::Ended;
            for leg in self.rows.legs(key) {
                if !self.rows.job(leg)?.state.has_ended() {
                    self.end_job(leg, finish.clone())?;
                }
            }
            worst = worst.max(self.rows.node(key)?.result);
        }
        let scope = self.scope(caller)?;
        (scope.open_nodes, scope.result) = (0, scope.result.max(worst));
        Ok(scope.result)
    }

    pub(super) fn end_run(&mut self, run: RunId, ending: Ending) -> Result<()> {
        self.close_batches(run)?;
        let now = self.now();
        let row = self.rows.run(run)?;
        (row.finished_at, row.review_at) = (Some(now), None);
        self.set_run_status(run, Status::Ended(ending))?;
        self.tell_parent(run, false)
    }

    /// For offers made from now on. The store moves those that were made before.
    pub fn set_priority(&mut self, run: RunId, priority: i32) -> Result<()> {
        self.rows.run(run).map(|run| run.priority = priority)
    }

    pub(super) fn set_run_status(&mut self, run: RunId, status: Status) -> Result<()> {
        let row = self.rows.run(run)?;
        if std::mem::replace(&mut row.status, status) != status {
            let goes_on = status == Status::Queued && row.started_at.is_some();
            let change = if goes_on { "running" } else { status.as_str() };
            let event = Event::of_run(run, change, row.attempt, row.error.clone());
            self.rows.event(event);
        }
        Ok(())
    }
}
