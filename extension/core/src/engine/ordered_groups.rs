//! Groups that go by the order of runs. A job is **upcoming** in such a group from the start of its
//! run until it gets the group, ends, or waits for a person. A free group goes to its first upcoming
//! job, and stays free while that job is not ready. Only then does the job join the group's waiters.
//!
//! Groups are given out when nothing else in the call can move, so that a retry, or a run that has
//! just cancelled the holder, has its place by then.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use super::state::*;
use crate::error::{Error, Kind, Result, quote};
use crate::stored::{Concurrency, Order};

/// What a call has changed in ordered groups, and not yet acted on.
#[derive(Default)]
pub(super) struct Reordering {
    /// `None` for a job that is no longer upcoming.
    jobs: BTreeMap<JobId, Option<Upcoming>>,
    groups: BTreeSet<(ProjectId, String)>,
}

impl Reordering {
    pub fn is_done(&self) -> bool {
        self.groups.is_empty()
    }
}

/// Whether a job in this state is ready for its group; `None` if it is not upcoming.
fn readiness(state: State) -> Option<bool> {
    match state {
        State::Blocked | State::Delayed => Some(false),
        State::Pending { .. } => Some(true),
        _ => None,
    }
}

/// The lowest goes first.
fn rank(run: RunId, wanted: &Concurrency) -> i64 {
    if wanted.order == Order::NewestFirst { -run } else { run }
}

impl Engine<'_> {
    /// Whether a free group would be kept from a ready job of this run.
    pub(super) fn is_behind_in_order(
        &self,
        project: ProjectId,
        run: RunId,
        wanted: &Concurrency,
    ) -> bool {
        let first = || self.store.first_upcoming(project, &wanted.group, false);
        wanted.order != Order::Unordered
            && first().is_some_and(|first| first.rank < rank(run, wanted))
    }

    /// For a scope that starts, or goes on after a re-run. A re-run may give a job that was upcoming
    /// already more to wait for, so its group is looked at again too.
    pub(super) fn list_upcoming(&mut self, caller: JobId) -> Result<()> {
        let run = self.rows.job(caller)?.run;
        if !self.rows.run(run)?.rules.has_ordered_groups {
            return Ok(());
        }
        let open = self.open_nodes(caller)?;
        self.rows.load_legs(run, &Vec::from_iter(open.iter().map(|key| key.1)));
        for key in open {
            for leg in self.rows.legs(key) {
                if self.rows.job(leg)?.state == State::Blocked {
                    self.note_upcoming(leg)?;
                }
            }
        }
        Ok(())
    }

    /// Follows every change of a job's state.
    pub(super) fn update_upcoming(&mut self, id: JobId, former: State) -> Result<()> {
        let job = self.rows.job(id)?;
        if readiness(job.state) == readiness(former) {
            Ok(())
        } else if job.policy.damage.is_some() {
            // Only the stored row still knows its group.
            let groups = self.store.remove_upcoming(&[id]);
            self.reorder_groups(groups);
            Ok(())
        } else {
            self.note_upcoming(id)
        }
    }

    fn note_upcoming(&mut self, id: JobId) -> Result<()> {
        let job = self.rows.job(id)?;
        let Some(wanted) = job.policy.ordered_group() else { return Ok(()) };
        let (run, name, is_ready) = (job.run, wanted.group.clone(), readiness(job.state));
        let rank = rank(run, wanted);
        let row = self.rows.run(run)?;
        // Anyone may be able to submit a held run, so it keeps nobody waiting.
        if !row.is_held() {
            let project = row.project;
            self.reordering.groups.insert((project, name.clone()));
            let upcoming = |is_ready| Upcoming { project, name, rank, is_ready, run, job: id };
            self.reordering.jobs.insert(id, is_ready.map(upcoming));
        }
        Ok(())
    }

    /// For groups that have lost a waiter or an upcoming job. Their project's lock must be held.
    pub fn reorder_groups(&mut self, groups: Vec<(ProjectId, String)>) {
        self.reordering.groups.extend(groups);
    }

    pub(super) fn write_upcoming(&mut self) {
        let (mut upcoming, mut gone) = (Vec::new(), Vec::new());
        for (id, row) in std::mem::take(&mut self.reordering.jobs) {
            match row {
                Some(row) => upcoming.push(row),
                None => gone.push(id),
            }
        }
        self.store.save_upcoming(&upcoming);
        if !gone.is_empty() {
            self.store.remove_upcoming(&gone);
        }
    }

    /// Gives out each changed group that can be, and looks for a circle behind each of the others.
    pub(super) fn serve_ordered_groups(&mut self) -> Result<()> {
        self.write_upcoming();
        let mut stalled = Vec::new();
        for group in std::mem::take(&mut self.reordering.groups) {
            (self.interrupt)();
            stalled.extend(self.give_out(&group)?.map(|ahead| (group, ahead)));
        }
        let (mut stalled, mut circles) = (stalled.into_iter(), BTreeMap::new());
        for (group, ahead) in stalled.by_ref() {
            if self.free_if_stuck(&group, ahead, &mut circles)? {
                break;
            }
        }
        // What follows from those failures may open the other circles, so it comes first.
        self.reordering.groups.extend(stalled.map(|(group, _)| group));
        Ok(())
    }

    /// Returns the job that keeps the group from being given out: its holder, or one that is not ready.
    fn give_out(&mut self, group: &(ProjectId, String)) -> Result<Option<(RunId, JobId)>> {
        let (project, name) = (group.0, group.1.as_str());
        if let Some(holder) = self.store.group_waiters(project, name, 1).pop() {
            return Ok(Some(holder));
        }
        let Some(first) = self.store.first_upcoming(project, name, false) else { return Ok(None) };
        if !first.is_ready {
            return Ok(Some((first.run, first.job)));
        }
        self.rows.run(first.run)?;
        self.store.join_group(project, name, self.rows.job(first.job)?);
        self.move_on_with_slot(first.job)?;
        self.reordering.groups.remove(group);
        Ok(None)
    }

    /// Breaks a circle behind the group. If the search for one passes its limit, the group's first
    /// ready job fails instead. True if any job failed.
    fn free_if_stuck(
        &mut self,
        (project, name): &(ProjectId, String),
        ahead: (RunId, JobId),
        circles: &mut BTreeMap<RunId, bool>,
    ) -> Result<bool> {
        let group = format!("the concurrency group {}", quote(name));
        match self.break_circle(&group, ahead, circles) {
            Err(error @ Error { kind: Kind::Limit, .. }) => {
                let Some(first) = self.store.first_upcoming(*project, name, true) else {
                    return Ok(false);
                };
                self.rows.run(first.run)?;
                self.fail_unstarted(first.job, error.to_string()).map(|()| true)
            }
            outcome => outcome,
        }
    }
}
