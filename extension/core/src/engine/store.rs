//! What the engine needs of the database. A database error unwinds, so nothing here returns one.
//!
//! Every change to a run is made under that run's lock, except claims, which only move tickets.

use std::collections::BTreeMap;

use super::state::*;
use super::{Child, News, Successor};
use crate::front_end::WorkspaceResult;
use crate::stored::{Wait, WorkspaceId};

pub trait Store {
    fn now(&self) -> Time;

    /// Locks runs, after the locks of those projects whose runs use groups. Unknown ids are left out.
    fn lock_runs(&self, ids: &[RunId]) -> Vec<Run>;
    fn nodes(&self, keys: &[NodeKey]) -> Vec<Node>;
    fn links(&self, keys: &[NodeKey]) -> Vec<(NodeKey, Links)>;
    /// The merged outputs of those of these nodes that have some, as JSON text.
    fn outputs(&self, run: RunId, ids: &[NodeId]) -> Vec<(NodeId, String)>;
    fn jobs(&self, ids: &[JobId]) -> Vec<Job>;
    /// In id order.
    fn legs(&self, run: RunId, nodes: &[NodeId]) -> Vec<Job>;
    fn text(&self, run: RunId, id: TextId) -> Option<String>;
    fn batch(&self, id: BatchId) -> Option<Batch>;
    fn open_batches(&self, run: RunId) -> Vec<Batch>;
    fn running(&self, run: RunId) -> Vec<JobId>;
    /// Delayed jobs, each with the end of its delay: at least those due by `now`, and the next one.
    /// If the run limits these waits, also its manual jobs and offers, each with the time it became so.
    fn timed_jobs(&self, run: &Run, now: Time) -> Vec<(JobId, Wait, Time)>;
    /// When the node's oldest offer was made, or any that was made by `old_enough`.
    fn oldest_offer(&self, node: NodeKey, old_enough: Time) -> Option<Time>;
    fn any_throttled(&self, node: NodeKey) -> bool;
    /// Whether the run can move without a person.
    fn can_move(&self, run: RunId) -> bool;

    /// Rising ids, and the whole seconds that were learnt under each of `hashes` for the run's workflow.
    /// Those may be left out if all are 0, and are `None` if its project keeps the written order.
    fn new_job_ids(
        &self,
        count: usize,
        run: RunId,
        hashes: &[i64],
    ) -> (Vec<JobId>, Option<Vec<i32>>);
    fn new_batch_ids(&self, count: usize) -> Vec<BatchId>;
    fn label_set(&self, labels: &[String]) -> LabelSet;
    /// Lets newer runs of this branch find the run to supersede it or, with `None`, hides it from them.
    fn set_branch(&self, run: RunId, branch: Option<&str>);
    /// The first that `replaces` accepts among the project's later runs, leaving out those never approved.
    fn find_successor(&self, run: &Run, replaces: &dyn Fn(&Successor) -> bool)
    -> Option<Successor>;

    /// Each with how its node gives out slots.
    fn throttle(&self, tickets: &[(Ticket, Slots)]);
    fn offer(&self, offers: &[Offer]);
    /// Removes exactly so many of each node's throttled tickets, the earliest first.
    fn pop_throttled(&self, counts: BTreeMap<NodeKey, i32>) -> Vec<Ticket>;
    /// Offers throttled tickets of a `Slots::Mixed` node until each label set has `free` offers.
    fn offer_mixed(&self, run: &Run, node: NodeId, free: i32);
    /// Throttles all offers of a `Slots::Mixed` node again.
    fn retract_mixed(&self, node: NodeKey);
    /// Removes a ticket or, if it was claimed, tells its runner to stop.
    fn withdraw(&self, ticket: Ticket, stop_by: Time) -> Found;

    /// The first `limit` that have joined a concurrency group. The first of all holds it.
    fn group_waiters(&self, project: ProjectId, group: &str, limit: u32) -> Vec<(RunId, JobId)>;
    fn join_group(&self, project: ProjectId, group: &str, job: &Job);
    /// Takes the job out of all the groups that it has joined.
    fn leave_groups(&self, job: &Job) -> Left;
    /// For each group that a job of the run has joined, that job and the group's holder.
    fn group_holders(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))>;

    fn save_upcoming(&self, upcoming: &[Upcoming]);
    /// Returns the groups in which they were upcoming.
    fn remove_upcoming(&self, jobs: &[JobId]) -> Vec<(ProjectId, String)>;
    fn first_upcoming(&self, project: ProjectId, group: &str, only_ready: bool)
    -> Option<Upcoming>;
    /// Each upcoming job of the run that is ready, with its group's holder or else its first upcoming job.
    fn upcoming_waits(&self, run: RunId) -> Vec<(JobId, (RunId, JobId))>;

    /// Puts the job last in line for each workspace. True if that makes it first in all.
    fn ask_for_locks(&self, project: ProjectId, job: &Job, workspaces: &[WorkspaceId]) -> bool;
    /// Takes a job, or else all of the run's, out of line. Returns the jobs that thereby hold all their locks.
    fn leave_locks(&self, run: RunId, job: Option<JobId>) -> Vec<(RunId, JobId)>;
    fn waits_for_lock(&self, run: RunId) -> bool;

    fn save_results(&self, job: &Job, results: &[WorkspaceResult]);
    /// Those for which the job has reported success.
    fn done_workspaces(&self, job: JobId) -> Vec<WorkspaceId>;
    /// The titles of the piece's workspaces that were not reported as `success` or `skipped`.
    fn failed_workspaces(&self, job: JobId) -> Vec<String>;
    fn forget_results(&self, job: JobId, keep_done: bool);

    /// The next five take no lock. A link is gone once its parent is, and may outlive its child.
    fn parent_of(&self, run: RunId) -> Option<Child>;
    fn child_of(&self, run: RunId, job: JobId, token: &str) -> Option<Child>;
    fn children(&self, run: RunId) -> Vec<Child>;
    fn run_status(&self, run: RunId) -> Option<Status>;
    /// Whether the child waits for its parent, and none of the runs that it waits for can move.
    fn is_stuck(&self, child: &Child) -> bool;
    fn leave_news(&self, news: News);

    fn save(&self, changes: &Changes);
}

pub struct Offer<'a> {
    pub ticket: Ticket,
    pub run: &'a Run,
}

/// What one call changed. Past attempts go first and removals second: a new row may reuse an id.
#[derive(Default)]
pub struct Changes<'a> {
    pub past_attempts: &'a [PastAttempt],
    pub removed_jobs: &'a [JobId],
    pub removed_nodes: &'a [NodeKey],
    pub texts: Vec<(RunId, TextId, &'a str)>,
    pub new_nodes: Vec<(&'a Node, &'a Links)>,
    pub nodes: Vec<&'a Node>,
    pub links: Vec<(NodeKey, &'a Links)>,
    pub node_outputs: Vec<(NodeKey, &'a str)>,
    pub new_jobs: Vec<(&'a Job, &'a Listing)>,
    pub jobs: Vec<&'a Job>,
    pub batches: Vec<&'a Batch>,
    pub runs: Vec<&'a Run>,
    pub events: Vec<(&'a Event, &'a Run)>,
}
