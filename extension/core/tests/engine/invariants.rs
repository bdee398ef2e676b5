//! What must be true between any two calls: each counter equals a count of rows, and nothing waits in vain.

use std::collections::{BTreeMap, BTreeSet};

use legwork_core::engine::Child;
use legwork_core::engine::state::*;
use legwork_core::front_end::Ending;

use crate::store::Tables;

impl Tables {
    pub fn assert_sound(&self) {
        let mut legs = BTreeMap::<NodeKey, Vec<&Job>>::new();
        for job in self.jobs.values() {
            self.assert_job(job);
            job.node.inspect(|&node| legs.entry((job.run, node)).or_default().push(job));
        }
        for (key, node) in &self.nodes {
            self.assert_node(node, &legs.remove(key).unwrap_or_default());
        }
        assert!(legs.is_empty(), "jobs have no node: {legs:?}");
        let waiters = self.groups.values().chain(self.locks.values()).flatten().map(|(_, job)| job);
        let waiters =
            waiters.chain(self.upcoming.keys()).chain(self.results.iter().map(|it| &it.1));
        for job in self.queue.keys().chain(self.attempts.keys()).chain(waiters) {
            assert!(self.jobs.contains_key(job), "job {job} is gone, and has left a row behind");
        }
        self.assert_no_hang();
    }

    fn assert_job(&self, job: &Job) {
        let running = self.attempts.get(&job.id);
        let tickets =
            usize::from(self.queue.contains_key(&job.id)) + usize::from(running.is_some());
        let is_ticketed = matches!(job.state, State::Ticketed { .. } | State::Stopping { .. });
        assert_eq!(tickets, usize::from(is_ticketed), "the tickets of {job:?}");
        let told_to_stop = running.is_some_and(|it| it.told_to_stop);
        assert_eq!(told_to_stop, matches!(job.state, State::Stopping { .. }), "{job:?}");

        let positions =
            self.groups.values().filter_map(|it| it.iter().position(|it| it.1 == job.id));
        let upcoming = self.upcoming.get(&job.id).map(|it| it.is_ready);
        let expected = match job.state {
            _ if job.policy.ordered_group().is_none() || self.runs[&job.run].is_held() => None,
            State::Blocked | State::Delayed => Some(false),
            State::Pending { .. } => Some(true),
            _ => None,
        };
        assert_eq!(upcoming, expected, "whether it is upcoming, and ready: {job:?}");
        let positions = Vec::from_iter(positions.chain((upcoming == Some(true)).then_some(1)));
        assert_eq!(positions.len() as i32, job.state.groups(), "the groups of {job:?}");
        let is_behind = positions.iter().any(|&position| position > 0);
        assert_eq!(is_behind, matches!(job.state, State::Pending { .. }), "the groups of {job:?}");

        let waits_for_locks = job.state == State::AwaitingLocks;
        assert_eq!(self.is_behind_for_lock(job.id), waits_for_locks, "the locks of {job:?}");
        let is_in_line = self.locks.values().flatten().any(|it| it.1 == job.id);
        assert!(!is_in_line || is_ticketed || waits_for_locks, "{job:?} has kept a lock");

        if self.runs[&job.run].finished_at.is_some() {
            assert!(job.counts_as().is_some(), "its run has finished: {job:?}");
        }
        if let Some(scope) = job.scope {
            let nodes = scope.node_ids().into_iter().map(|id| &self.nodes[&(job.run, id)]);
            let open = nodes.filter(|node| node.phase != Phase::Ended).count();
            assert_eq!(scope.open_nodes, open as i32, "the open nodes of {job:?}");
        }
    }

    fn assert_node(&self, node: &Node, legs: &[&Job]) {
        let count =
            |test: &dyn Fn(&Job) -> bool| legs.iter().filter(|leg| test(leg)).count() as i32;
        let open = count(&|leg| leg.counts_as().is_none());
        assert_eq!(node.open_legs, open, "the open legs of {node:?}");
        match node.phase {
            Phase::Ended => assert_eq!(open, 0, "{node:?} has ended"),
            Phase::Open => assert_ne!(open, 0, "{node:?} waits for nothing"),
            Phase::Blocked => {
                let earlier = self.links[&(node.run, node.id)].waits_for.iter();
                let earlier = Vec::from_iter(earlier.map(|&id| &self.nodes[&(node.run, id)]));
                let is_skipped =
                    |it: &&Node| it.phase == Phase::Ended && it.result == Ending::Skipped;
                let waits = earlier.iter().filter(|it| it.phase != Phase::Ended).count() as i32;
                let waits =
                    if node.skips_early && earlier.iter().any(is_skipped) { 0 } else { waits };
                assert_eq!(node.waits_left, waits, "the waits of {node:?}");
                let has_begun = self.jobs[&node.caller].state.runs_scope();
                assert!(waits > 0 || !has_begun, "{node:?} waits for nothing");
            }
        }
        if node.slots == Slots::Unlimited || node.phase != Phase::Open {
            return;
        }
        let queued =
            |leg: &Job| self.queue.get(&leg.id).filter(|it| it.ticket.label_set != RESERVED);
        let offered = count(&|leg| queued(leg).is_some_and(|it| it.offered_at.is_some()));
        let throttled = count(&|leg| queued(leg).is_some()) - offered;
        // An offer is a slot, except that the claim takes the slot if the legs differ in labels.
        let offers_with_slots = if node.slots == Slots::Mixed { 0 } else { offered };
        let in_use = if legs.iter().any(|leg| leg.policy.piece.is_some()) {
            let is_here = |it: &&Batch| !it.closed && (it.run, it.node) == (node.run, node.id);
            let early =
                count(&|leg| matches!(leg.state, State::Manual { .. } | State::AwaitingLocks));
            self.batches.values().filter(is_here).count() as i32 - early - throttled - offered
        } else {
            count(&|leg| leg.state.holds_slot() || self.attempts.contains_key(&leg.id))
        };
        assert_eq!(node.active, in_use + offers_with_slots, "the slots of {node:?}");
        if node.slots == Slots::Mixed {
            assert!(
                throttled == 0 || offered > 0 || node.active >= node.cap,
                "{node:?} wastes a slot"
            );
        } else {
            assert_eq!(node.throttled, throttled, "the throttled legs of {node:?}");
            assert!(throttled == 0 || node.active >= node.cap, "{node:?} wastes a slot");
        }
    }

    /// The runs that wait for a runner, a person or a timer.
    pub fn moving(&self) -> BTreeSet<RunId> {
        let is_timed = |run: &RunId| self.runs[run].review_at.is_some();
        let moves = |job: &&Job| match job.state {
            State::Manual { .. } => true,
            State::Delayed => is_timed(&job.run),
            State::RunningScope { told_to_stop, .. } => {
                !told_to_stop && !self.runs[&job.run].sealed
            }
            _ => {
                let queued = self.queue.get(&job.id).filter(|it| it.ticket.label_set != RESERVED);
                queued.is_some_and(|it| it.offered_at.is_some())
                    || self.attempts.contains_key(&job.id)
            }
        };
        let mut moving = BTreeSet::from_iter(self.jobs.values().filter(moves).map(|job| job.run));
        moving.extend(
            self.batches.values().filter_map(|it| it.expires_at.map(|_| it.run)).filter(is_timed),
        );
        moving.extend(self.news.iter().map(|news| news.parent_run));
        moving
    }

    fn awaited_children(&self) -> impl Iterator<Item = &Child> {
        let is_awaited = |child: &&Child| {
            self.jobs.get(&child.job).is_some_and(|job| {
                matches!(job.state, State::AwaitingChild { .. })
                    && job.token.as_ref() == Some(&child.token)
            })
        };
        self.children.values().filter(is_awaited)
    }

    /// Each run that waits for another, with that other.
    pub fn waits(&self) -> Vec<(RunId, RunId)> {
        let ready = self.upcoming.values().filter(|it| it.is_ready);
        let lines = self.groups.values().chain(self.locks.values());
        let waiters = lines.flat_map(|all| all.iter().map(|it| (it.0, all[0].0)));
        let children = self.awaited_children().map(|child| (child.parent_run, child.run));
        ready.map(|own| (own.run, self.ahead_of(own).0)).chain(waiters).chain(children).collect()
    }

    /// Each unfinished run can move, or waits for a run that can.
    fn assert_no_hang(&self) {
        let (mut moving, waits) = (self.moving(), self.waits());
        let awaited = Vec::from_iter(self.awaited_children());
        for child in &awaited {
            let has_news = self.news.iter().any(|news| news.job == child.job);
            assert!(has_news || self.runs[&child.run].finished_at.is_none(), "{child:?} has ended");
            let is_watched = !child.is_nested && self.runs[&child.parent_run].review_at.is_some();
            moving.extend(is_watched.then_some(child.parent_run));
        }
        for (waiter, awaited) in waits.iter().cycle().take(waits.len().pow(2)) {
            moving.extend(moving.contains(awaited).then_some(*waiter));
        }
        let hangs = |run: &Run| run.finished_at.is_none() && !moving.contains(&run.id);
        let stuck =
            self.jobs.values().filter(|job| hangs(&self.runs[&job.run]) && !job.state.has_ended());
        let stuck = Vec::from_iter(stuck.map(|job| (job.run, job.id, job.state)));
        assert!(
            !self.runs.values().any(hangs),
            "these hang: {stuck:?}\n{:?}\n{:?}\n{awaited:?}",
            self.groups,
            self.upcoming.values()
        );
    }
}
