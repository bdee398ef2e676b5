//! A run that is held for approval. Its root waits for a person, so nothing in it starts.

use super::Engine;
use super::job_state::Transition;
use super::jobs::Finish;
use super::state::*;
use crate::error::{Error, Kind, Result, quote};
use crate::stored::{Branch, Concurrency, Policy, Queue, Rules};

const DAYS: u32 = 30;
const SECONDS: u32 = DAYS * 86_400;

/// What decides whether a later run would have replaced one that was held.
pub struct Successor {
    pub id: RunId,
    pub rules: std::rc::Rc<Rules>,
    /// The policy of its root, which has the run's own concurrency group.
    pub policy: std::rc::Rc<Policy>,
}

impl Successor {
    fn supersedes(&self, branch: &Branch) -> bool {
        self.rules.branch.as_ref().filter(|own| !own.only_yields).is_some_and(|own| {
            own.name == branch.name && (own.commit.is_none() || own.commit != branch.commit)
        })
    }

    fn cancels_holder_of(&self, group: &str) -> bool {
        self.policy.concurrency.iter().any(|own| own.cancel_holder && own.group == group)
    }
}

impl Engine<'_> {
    pub(super) fn hold(&mut self, run: RunId) -> Result<()> {
        let now = self.now();
        let row = self.rows.run(run)?;
        row.review_at = Some(now.after(SECONDS));
        let root = row.root;
        self.rows.job(root)?.queued_at = Some(now);
        self.transition(root, Transition::WaitForPerson)?;
        self.set_run_status(run, Status::Manual)
    }

    /// For a held run whose `review_at` has come. Returns how many jobs it moved.
    pub(super) fn give_up_on_approval(&mut self, run: RunId) -> Result<usize> {
        let root = self.rows.run(run)?.root;
        let reason = format!("nobody approved its run within {DAYS} days");
        self.stop(&[root], &Finish::displaced(reason)).map(|()| 1)
    }

    /// Starts a held run. `older` are the runs that it supersedes, and must be locked with it.
    pub fn approve(&mut self, run: RunId, older: &[RunId]) -> Result<()> {
        let row = self.rows.run(run)?;
        if !row.is_held() || row.finished_at.is_some() {
            return Err(Error::new(
                Kind::Conflict,
                format!("run {run} does not wait for approval"),
            ));
        }
        row.approval = Some(Approval::Given);
        let root = row.root;
        self.transition(root, Transition::Reset)?;
        self.give_way_to_successors(run)?;
        if self.rows.job(root)?.state.has_ended() {
            return Ok(());
        }
        older.iter().try_for_each(|&older| self.supersede(older, run))?;
        self.set_run_status(run, Status::Queued)?;
        self.start_run(run)
    }

    /// Does to the run what later runs would have done to it, even those that have ended since.
    fn give_way_to_successors(&mut self, run: RunId) -> Result<()> {
        let row = self.rows.run(run)?.clone();
        let groups = self.rows.job(row.root)?.policy.concurrency.clone();
        if groups.is_empty() && row.rules.branch.is_none() {
            return Ok(());
        }
        let group_taken_by = |later: &Successor| {
            groups.iter().map(|wanted| &wanted.group).find(|group| later.cancels_holder_of(group))
        };
        let replaces = |later: &Successor| {
            group_taken_by(later).is_some()
                || row.rules.branch.as_ref().is_some_and(|branch| later.supersedes(branch))
        };
        let Some(later) = self.store.find_successor(&row, &replaces) else { return Ok(()) };
        match group_taken_by(&later) {
            Some(group) => self.stop(&[row.root], &replaced_by(later.id, group)),
            None => self.supersede(run, later.id),
        }
    }

    /// For a job of a run that was approved late, as it joins a group: how it ends if a waiter from a
    /// later run would have replaced it, had it joined in time.
    pub(super) fn overtaken(
        &mut self,
        run: RunId,
        wanted: &Concurrency,
        waiters: &[(RunId, JobId)],
    ) -> Result<Option<Finish>> {
        for (place, &(later, job)) in waiters.iter().enumerate().filter(|(_, it)| it.0 > run) {
            self.rows.run(later)?;
            let replaces = |own: &Concurrency| {
                own.group == wanted.group
                    && (own.cancel_holder || own.queue == Queue::Newest && place > 0)
            };
            if self.rows.job(job)?.policy.concurrency.iter().any(replaces) {
                return Ok(Some(replaced_by(later, &wanted.group)));
            }
        }
        Ok(None)
    }
}

fn replaced_by(run: RunId, group: &str) -> Finish {
    Finish::displaced(format!("replaced by run {run} in the concurrency group {}", quote(group)))
}
