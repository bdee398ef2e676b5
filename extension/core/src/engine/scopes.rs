//! Calls: a run's root, and each call of a reusable workflow. A call ends with its last node.

use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::error::{Error, Result};
use crate::front_end::Ending;
use crate::submission::to_json;

impl Engine<'_> {
    pub(super) fn scope(&mut self, job: JobId) -> Result<&mut Scope> {
        self.rows
            .job(job)?
            .scope
            .as_mut()
            .ok_or_else(|| Error::invalid(format!("job {job} is not a call")))
    }

    /// The call that a job belongs to; `None` for a root.
    pub(super) fn caller(&mut self, job: JobId) -> Result<Option<JobId>> {
        let Job { run, node, .. } = *self.rows.job(job)?;
        node.map(|node| Ok(self.rows.node((run, node))?.caller)).transpose()
    }

    /// The nodes of a call that have not ended.
    pub(super) fn open_nodes(&mut self, call: JobId) -> Result<Vec<NodeKey>> {
        let (run, ids) = (self.rows.job(call)?.run, self.scope(call)?.node_ids());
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
        let (root, limit) =
            (row.root, row.rules.run_limit.into_iter().chain(row.rules.queue_limit).min());
        row.review_at = limit.map(|limit| now.after(limit));
        self.release(root)
    }

    pub(super) fn start_call(&mut self, call: JobId) -> Result<()> {
        if let Some(caller) = self.caller(call)?
            && self.rows.job(caller)?.cancel_requested
        {
            let finish = Finish::like(self.rows.job(caller)?);
            self.request_stop(call, &finish)?;
        }
        let job = self.rows.job(call)?;
        job.wait = Wait::Scope;
        let run = job.run;
        let mut unblocked = Vec::new();
        for key in self.open_nodes(call)? {
            unblocked.extend((self.rows.node(key)?.waits_left == 0).then_some(key.1));
        }
        self.decide_all(run, &unblocked);
        self.tasks.push_back(Task::CloseCall(call));
        Ok(())
    }

    pub(super) fn close_call(&mut self, id: JobId) -> Result<()> {
        let call = *self.scope(id)?;
        let job = self.rows.job(id)?;
        if job.wait != Wait::Scope || call.open_nodes > 0 {
            return Ok(());
        }
        let (is_root, cancel) =
            (job.node.is_none(), job.cancel_requested.then(|| Finish::like(job)));
        let run_id = job.run;
        let run = self.rows.run(run_id)?;
        let mut finish = match cancel {
            Some(_) if run.rules.failure_outranks_cancel && call.result == Ending::Failure => {
                Finish::plain(Ending::Failure)
            }
            Some(cancel) if is_root || call.result == Ending::Cancelled => cancel,
            None if is_root && !run.sealed && call.result <= Ending::Success => return Ok(()),
            None if is_root => Finish::plain(call.result.max(run.rules.with_no_work)),
            _ => Finish::plain(call.result),
        };
        if !is_root {
            let scope = self.rows.text(run_id, call.text)?;
            let nodes = self.rows.outcomes(run_id, &call.node_ids())?;
            let session = self.rows.session(run_id)?;
            match session.front_end.call_outputs(&scope, &nodes, &session.budget) {
                Ok(outputs) if outputs.is_empty() => {}
                Ok(outputs) => finish = self.keep_outputs(id, to_json(&outputs))?.unwrap_or(finish),
                // Its jobs gave it nothing to evaluate, which is no new mistake.
                Err(_) if finish.ending != Ending::Success => {}
                Err(error) => {
                    let node = self.rows.job(id)?.node_key();
                    finish = Finish::failed(error.in_job(&self.rows.node(node)?.key).to_string());
                }
            }
        }
        self.end_job(id, finish, true)
    }

    /// Ends everything inside a call that never started, the way that the call itself ends.
    /// Returns the worst result inside it, which may be older than that.
    pub(super) fn abandon_scope(&mut self, call: JobId, finish: &Finish) -> Result<Ending> {
        let mut worst = finish.ending;
        for key in self.open_nodes(call)? {
            self.rows.node(key)?.phase = Phase::Ended;
            for leg in self.rows.legs(key) {
                if !self.rows.job(leg)?.has_ended() {
                    self.end_job(leg, finish.clone(), false)?;
                }
            }
            worst = worst.max(self.rows.node(key)?.result);
        }
        let call = self.scope(call)?;
        (call.open_nodes, call.result) = (0, call.result.max(worst));
        Ok(call.result)
    }

    pub(super) fn end_run(&mut self, run: RunId, ending: Ending) -> Result<()> {
        self.close_batches(run)?;
        let now = self.now();
        let row = self.rows.run(run)?;
        (row.finished_at, row.review_at) = (Some(now), None);
        self.set_run_status(run, Status::Ended(ending))
    }

    pub(super) fn set_run_status(&mut self, run: RunId, status: Status) -> Result<()> {
        let row = self.rows.run(run)?;
        if std::mem::replace(&mut row.status, status) != status {
            let goes_on = status == Status::Queued && row.started_at.is_some();
            let change = if goes_on { "running" } else { status.as_str() };
            let event =
                Event { run, job: None, change, attempt: row.attempt, detail: row.error.clone() };
            self.rows.event(event);
        }
        Ok(())
    }
}
