//! Runs that a job started. Such a job has no runner any more, and may wait for its child to end.
//!
//! A run that can have children in its project is changed only under the project's lock, and so are
//! those children, so each may reach the other at once. A child in another project only leaves news,
//! which the next sweep brings to its parent.

use super::job_state::Transition;
use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::error::{Error, Kind, Result, quote};
use crate::front_end::Ending;
use crate::stored::Follow;

/// The link between a job and the run that it started. It is stored with the job's run.
#[derive(Clone, Debug)]
pub struct Child {
    pub run: RunId,
    pub project: ProjectId,
    pub parent_run: RunId,
    pub job: JobId,
    /// That of the attempt which started it.
    pub token: String,
    /// Both runs are of one project.
    pub is_nested: bool,
    pub follow: Follow,
}

/// A child has ended, was deleted, or was opened again.
#[derive(Clone, Copy, Debug)]
pub struct News {
    pub parent_run: RunId,
    pub job: JobId,
    pub is_reopened: bool,
}

impl Job {
    /// True of a job that is queued only to wait for its child again. Any other loses its token first.
    pub(super) fn goes_back_to_child(&self) -> bool {
        self.token.is_some()
    }
}

impl Engine<'_> {
    /// For an attempt that was just removed, and whose child is about to be submitted.
    pub fn hand_over_to_child(&mut self, attempt: &Attempt, child: &Child) -> Result<()> {
        let id = attempt.job;
        if self.rows.job(id)?.state.told_to_stop() {
            let message = format!("job {id} was told to stop, so complete it instead");
            return Err(Error::new(Kind::Conflict, message));
        }
        self.record_attempt(attempt, false)?;
        match child.follow {
            Follow::Not => self.end_job(id, Finish::plain(Ending::Success)),
            _ => {
                self.transition(id, Transition::AwaitChild)?;
                self.watch_for_circle(child)
            }
        }
    }

    /// Tells the job that started this run, if one did, that the run has ended or is open again.
    pub(super) fn tell_parent(&mut self, run: RunId, is_reopened: bool) -> Result<()> {
        let link = self.rows.run(run)?.parent.and_then(|_| self.store.parent_of(run));
        if let Some(link) = link.filter(|link| link.follow != Follow::Not) {
            let news = News { parent_run: link.parent_run, job: link.job, is_reopened };
            match link.is_nested {
                true => self.hear(news),
                false => self.store.leave_news(news),
            }
        }
        Ok(())
    }

    pub fn hear(&mut self, news: News) {
        self.tasks.push_back(Task::FollowChild(news));
    }

    /// The child of the job's present attempt.
    pub(super) fn child_of(&mut self, run: RunId, id: JobId) -> Result<Option<Child>> {
        self.rows.run(run)?;
        let token = self.rows.job(id)?.token.as_ref();
        Ok(token.and_then(|token| self.store.child_of(run, id, token)))
    }

    pub(super) fn follow_child(&mut self, news: News) -> Result<()> {
        let News { parent_run, job: id, is_reopened } = news;
        // The parent may have been deleted or pruned meanwhile.
        if self.rows.run(parent_run).is_err() {
            return Ok(());
        }
        let Some(child) = self.child_of(parent_run, id)? else { return Ok(()) };
        match self.rows.job(id)?.state {
            State::AwaitingChild { .. } => self.end_like(&child),
            State::Ended { .. } if is_reopened => self.reopen_for_child(parent_run, id),
            _ => Ok(()),
        }
    }

    /// Ends the job if its child has ended.
    fn end_like(&mut self, child: &Child) -> Result<()> {
        let status = match child.is_nested {
            true => self.rows.run(child.run).ok().map(|run| run.status),
            false => self.store.run_status(child.run),
        };
        let job = self.rows.job(child.job)?;
        let that = |ended: &str| format!("the run that it started, {}, {ended}", child.run);
        let finish = match status {
            None => Finish::failed(that("was deleted")),
            Some(Status::Ended(Ending::Success)) => Finish::plain(Ending::Success),
            Some(Status::Ended(Ending::Cancelled)) if job.state.told_to_stop() => Finish::like(job),
            Some(Status::Ended(Ending::Cancelled)) => Finish::cancelled(that("was cancelled")),
            Some(Status::Ended(Ending::Failure)) => Finish::failed(that("failed")),
            Some(Status::Ended(Ending::Skipped)) if child.follow == Follow::Exactly => {
                Finish::skipped(that("ran no job"))
            }
            Some(Status::Ended(Ending::Skipped)) => Finish::failed(that("ran no job")),
            Some(_) => {
                self.watch_for_circle(child)?;
                return self.break_circles_below(child.parent_run, child.job);
            }
        };
        self.end_by_policy(child.job, finish)
    }

    /// No call sees a circle close that passes through the groups of two projects, so the sweep looks
    /// for one: soon at first, and then once a minute.
    fn watch_for_circle(&mut self, child: &Child) -> Result<()> {
        let (now, run) = (self.now(), self.rows.run(child.parent_run)?);
        let is_awaited = run.parent.is_some() || run.rules.has_ordered_groups;
        let job = self.rows.job(child.job)?;
        if child.is_nested || !is_awaited && job.state.groups() == 0 {
            return Ok(());
        }
        let waited = job.started_at.map_or(0, |since| (now.0 - since.0) / 1_000_000);
        self.review_by(child.parent_run, now.after((waited / 4).clamp(5, 60) as u32))
    }

    /// Fails a job whose child in another project can never end. Returns how many jobs it moved.
    pub(super) fn review_children(&mut self, run: RunId) -> Result<usize> {
        let mut moved = 0;
        for child in self.store.children(run).into_iter().filter(|child| !child.is_nested) {
            if !self.is_awaited(&child)? {
                continue;
            }
            // The store does not know of the first failure yet, which may open the circle.
            if moved == 0 && self.store.is_stuck(&child) {
                let finish = Finish::failed(format!(
                    "deadlock: the run that it started, {}, waits through resource groups for this job",
                    child.run
                ));
                self.end_by_policy(child.job, finish)?;
                moved = 1;
            } else {
                self.watch_for_circle(&child)?;
            }
        }
        Ok(moved)
    }

    fn is_awaited(&mut self, child: &Child) -> Result<bool> {
        let job = self.rows.job(child.job)?;
        Ok(matches!(job.state, State::AwaitingChild { .. })
            && job.token.as_ref() == Some(&child.token))
    }

    /// For a job that has got its groups back, and waits for the same child as before.
    pub(super) fn await_child_again(&mut self, id: JobId) -> Result<()> {
        let now = self.now();
        let job = self.rows.job(id)?;
        job.started_at = Some(now);
        let (parent_run, event) = (job.run, Event::of_job(job, "running", job.runner.clone()));
        self.transition(id, Transition::AwaitChild)?;
        self.rows.event(event);
        self.hear(News { parent_run, job: id, is_reopened: false });
        Ok(())
    }

    /// A child that ran again would defeat its parent's group, unless the job gets that back at once.
    pub(super) fn refuse_to_reopen_past_group(&mut self, mut run: RunId) -> Result<()> {
        while self.rows.run(run).is_ok_and(|run| run.parent.is_some() && run.finished_at.is_some())
            && let Some(link) = self.store.parent_of(run)
            && link.is_nested
            && link.follow != Follow::Not
        {
            let Run { project, root, .. } = *self.rows.run(link.parent_run)?;
            let job = self.rows.job(link.job)?;
            let (policy, is_latest) = (job.policy.clone(), job.token.as_ref() == Some(&link.token));
            let follows = is_latest && !self.is_stopping(root)?;
            for wanted in &policy.concurrency {
                let obstacle = if !follows {
                    "which its parent no longer takes for it"
                } else if !self.store.group_waiters(project, &wanted.group, 1).is_empty() {
                    "which is taken"
                } else if self.is_behind_in_order(project, link.parent_run, wanted) {
                    "which goes to another run first"
                } else {
                    continue;
                };
                let message = format!(
                    "run {run} must run under the group {}, {obstacle}; re-run job {}, which started it",
                    quote(&wanted.group),
                    link.job
                );
                return Err(Error::new(Kind::Conflict, message));
            }
            if !follows {
                break;
            }
            run = link.parent_run;
        }
        Ok(())
    }

    /// Each job of the run that waits for a child, with the root of every unfinished run of the project
    /// that it thereby waits for. Such a run may lie behind runs of other projects, which are not locked.
    pub(super) fn waits_for_children(
        &mut self,
        run: RunId,
    ) -> Result<Vec<(JobId, (RunId, JobId))>> {
        let (project, mut waits) = (self.rows.run(run)?.project, Vec::new());
        for child in self.store.children(run) {
            let (id, mut links) =
                (child.job, Vec::from_iter(self.is_awaited(&child)?.then_some(child)));
            while let Some(link) = links.pop() {
                if link.project == project {
                    let open = self.rows.run(link.run).ok().filter(|run| run.finished_at.is_none());
                    waits.extend(open.map(|open| (id, (open.id, open.root))));
                } else if !matches!(self.store.run_status(link.run), None | Some(Status::Ended(_)))
                {
                    let further = self.store.children(link.run).into_iter();
                    links.extend(further.filter(|link| link.follow != Follow::Not));
                }
            }
        }
        Ok(waits)
    }

    /// A job that holds a group keeps it until its child has ended, unless nobody here can cancel that child.
    pub(super) fn stop_awaiting(&mut self, id: JobId, finish: &Finish) -> Result<()> {
        let Job { run, state, .. } = *self.rows.job(id)?;
        if state.groups() == 0 || !self.child_of(run, id)?.is_some_and(|child| child.is_nested) {
            return self.end_cancelled(id, finish);
        }
        self.tell_to_stop(id, finish)?;
        self.announce(id, "cancel_requested")
    }

    /// Cancels these runs, if they are of their parent's project, and their own children in turn.
    pub fn cancel_children(&mut self, children: impl IntoIterator<Item = Child>) {
        let nested = children.into_iter().filter(|child| child.is_nested);
        self.tasks.extend(nested.map(|child| Task::CancelChild(child.run)));
    }

    pub(super) fn cancel_child(&mut self, run: RunId) -> Result<()> {
        if self.rows.run(run).is_err() {
            return Ok(());
        }
        self.stop_run(run, &Finish::cancelled("the run or job that started its run was cancelled"))
    }
}
