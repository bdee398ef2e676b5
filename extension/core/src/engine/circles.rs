//! The search for a circle of waits. Within a run, jobs wait for their needs and callers for their
//! scopes, which makes no circle. So every circle passes through the waits that `waits_of` lists.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Engine;
use super::state::*;
use crate::budget;
use crate::error::Result;

impl Engine<'_> {
    /// How the run waits for other runs, or for itself: each of its jobs that waits for something
    /// other than its needs or its scope, with the job or caller that it waits for.
    fn waits_of(&mut self, run: RunId) -> Result<Vec<(JobId, (RunId, JobId))>> {
        Ok([self.waits_in_groups(run)?, self.waits_for_children(run)?].concat())
    }

    fn waits_in_groups(&mut self, run: RunId) -> Result<Vec<(JobId, (RunId, JobId))>> {
        let mut waits = self.store.group_holders(run);
        if self.rows.run(run)?.rules.has_ordered_groups {
            self.write_upcoming();
            waits.extend(self.store.upcoming_waits(run));
        }
        waits.retain(|&(waiter, (_, awaited))| waiter != awaited);
        Ok(waits)
    }

    /// The jobs that wait for `first`, though it cannot end before they do. `joiner` is about to
    /// wait for it too.
    fn find_circle(
        &mut self,
        asker: RunId,
        first: (RunId, JobId),
        joiner: Option<JobId>,
    ) -> Result<BTreeSet<(RunId, JobId)>> {
        let (mut reached, mut seen) = (vec![first], HashSet::from([first]));
        let mut found = BTreeSet::new();
        while let Some((run, job)) = reached.pop() {
            let mut waits =
                if self.may_wait(asker, (run, job))? { self.waits_of(run)? } else { Vec::new() };
            waits.extend(joiner.filter(|_| run == asker).map(|joiner| (joiner, first)));
            let needs =
                if waits.is_empty() { HashSet::new() } else { self.open_needs(asker, job)? };
            for (waiter, next) in waits {
                self.count_search(asker)?;
                let is_needed = needs.contains(&self.rows.job(waiter)?.node_key().1);
                if is_needed || self.lineage(waiter)?.contains(&job) {
                    found.extend((next == first).then_some((run, waiter)));
                    reached.extend(seen.insert(next).then_some(next));
                }
            }
        }
        Ok(found)
    }

    /// For a job that is about to join a group: whether the holder cannot end before it does.
    pub(super) fn would_deadlock(
        &mut self,
        id: JobId,
        holder: (RunId, JobId),
        cancels_holder: bool,
    ) -> Result<bool> {
        let blocked_by_job = self.lineage(id)?;
        if blocked_by_job.contains(&holder.1) {
            return Ok(true);
        }
        // The holder can only be waiting for this job through a group that it, a caller or a parent
        // keeps, or in which a later job of its run is upcoming.
        let asker = self.rows.job(id)?.run;
        let row = self.rows.run(asker)?;
        let mut keeps_a_group = row.parent.is_some() || row.rules.has_ordered_groups;
        for job in blocked_by_job {
            keeps_a_group |= self.rows.job(job)?.state.groups() > 0;
        }
        if !keeps_a_group || cancels_holder && !self.may_outlive_cancel(asker, holder)? {
            return Ok(false);
        }
        Ok(self.find_circle(asker, holder, Some(id))?.contains(&(asker, id)))
    }

    /// Like `find_circle`, for jobs that wait already. Runs seldom wait for each other in a circle,
    /// so that is ruled out first, which reads none of their nodes. `circles` keeps the answers.
    fn jobs_in_circle(
        &mut self,
        first: (RunId, JobId),
        circles: &mut BTreeMap<RunId, bool>,
    ) -> Result<BTreeSet<(RunId, JobId)>> {
        let is_in_circle = match circles.get(&first.0) {
            Some(&known) => known,
            None => self.run_waits_for_itself(first.0)?,
        };
        circles.insert(first.0, is_in_circle);
        if is_in_circle { self.find_circle(first.0, first, None) } else { Ok(BTreeSet::new()) }
    }

    /// Fails the jobs that wait in a group for `ahead` while it waits for them. True if there were any.
    pub(super) fn break_circle(
        &mut self,
        group: &str,
        ahead: (RunId, JobId),
        circles: &mut BTreeMap<RunId, bool>,
    ) -> Result<bool> {
        let jobs = self.jobs_in_circle(ahead, circles)?;
        for &(run, job) in &jobs {
            let ahead = self.describe(ahead)?;
            self.rows.run(run)?;
            let error = format!(
                "deadlock: {group} goes first to {ahead}, which cannot end before this job does"
            );
            self.fail_unstarted(job, error)?;
        }
        Ok(!jobs.is_empty())
    }

    /// For a job that waits for its child again, when jobs below it may be waiting in groups already.
    /// Fails those that now could never start.
    pub(super) fn break_circles_below(&mut self, run: RunId, id: JobId) -> Result<()> {
        let mut below = self.waits_for_children(run)?;
        below.retain(|&(waiter, _)| waiter == id);
        while let Some((_, (child, _))) = below.pop() {
            let waits = self.waits_in_groups(child)?;
            for ahead in BTreeSet::from_iter(waits.into_iter().map(|(_, ahead)| ahead)) {
                self.break_circle("its group", ahead, &mut BTreeMap::new())?;
            }
            below.extend(self.waits_for_children(child)?);
        }
        Ok(())
    }

    /// Whether it does so through other runs.
    fn run_waits_for_itself(&mut self, first: RunId) -> Result<bool> {
        let (mut reached, mut seen) = (vec![first], HashSet::new());
        while let Some(run) = reached.pop() {
            for (_, (next, _)) in self.waits_of(run)? {
                self.count_search(first)?;
                if next == first && run != first {
                    return Ok(true);
                }
                reached.extend((next != first && seen.insert(next)).then_some(next));
            }
        }
        Ok(false)
    }

    /// False if nothing that the job waits for can be among the waits of its run, which spares
    /// reading those.
    fn may_wait(&mut self, asker: RunId, (run, job): (RunId, JobId)) -> Result<bool> {
        if self.rows.run(run)?.root == job || self.rows.job(job)?.state == State::Blocked {
            return Ok(true);
        }
        let mut jobs = vec![job];
        while let Some(job) = jobs.pop() {
            self.count_search(asker)?;
            match self.rows.job(job)?.state {
                State::Pending { .. } | State::AwaitingChild { .. } => return Ok(true),
                State::RunningScope { .. } => {
                    for key in self.open_nodes(job)? {
                        jobs.extend(self.rows.legs(key));
                    }
                }
                _ => {}
            }
        }
        Ok(false)
    }

    /// The nodes that a blocked job still waits for, directly or through others.
    fn open_needs(&mut self, asker: RunId, id: JobId) -> Result<HashSet<NodeId>> {
        let Job { run, node, state, .. } = *self.rows.job(id)?;
        let mut blocked = Vec::from_iter(node.filter(|_| state == State::Blocked));
        let mut needs = HashSet::new();
        while !blocked.is_empty() {
            self.rows.load_links(run, &blocked);
            let mut earlier = Vec::new();
            for node in std::mem::take(&mut blocked) {
                let waits_for = &self.rows.links((run, node))?.waits_for;
                earlier.extend(waits_for.iter().copied().filter(|&need| needs.insert(need)));
            }
            self.rows.load_nodes(run, &earlier);
            for node in earlier {
                self.count_search(asker)?;
                blocked
                    .extend((self.rows.node((run, node))?.phase == Phase::Blocked).then_some(node));
            }
        }
        Ok(needs)
    }

    fn count_search(&mut self, asker: RunId) -> Result<()> {
        (self.interrupt)();
        let searched = self.searched.entry(asker).or_default();
        *searched += 1;
        let what = "jobs to search for a circle of concurrency groups";
        budget::within(what, *searched, budget::CIRCLE_SEARCH_JOBS)
    }

    fn may_outlive_cancel(&mut self, asker: RunId, (run, holder): (RunId, JobId)) -> Result<bool> {
        self.rows.run(run)?;
        let mut jobs = vec![holder];
        while let Some(job) = jobs.pop() {
            self.count_search(asker)?;
            if !self.rows.job(job)?.state.runs_scope() {
                continue;
            }
            for key in self.open_nodes(job)? {
                if self.rows.node(key)?.outlives_cancel {
                    return Ok(true);
                }
                jobs.extend(self.rows.legs(key));
            }
        }
        Ok(false)
    }

    /// The job and the callers around it.
    fn lineage(&mut self, id: JobId) -> Result<Vec<JobId>> {
        let (mut lineage, mut next) = (Vec::new(), Some(id));
        while let Some(job) = next {
            lineage.push(job);
            next = self.caller(job)?;
        }
        Ok(lineage)
    }
}
