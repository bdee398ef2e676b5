//! A node's life: blocked until its predecessors end, decided once, ended with its last leg.

use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::front_end::{Ending, FrontEnd, Outputs, Subject, Upstream, Verdict};
use crate::outputs::{self, Named};
use crate::plan::{Leg, Legs};
use crate::stored;
use crate::submission::Files;

impl Node {
    /// Takes in a predecessor that has ended.
    fn absorb(&mut self, result: Ending, before: Upstream) {
        self.upstream.combined = self.upstream.combined.max(Some(result));
        self.upstream.any_unsuccessful |= before.any_unsuccessful || result != Ending::Success;
        self.upstream.any_failed |= before.any_failed || result == Ending::Failure;
        self.waits_left -= 1;
        if self.skips_early && result == Ending::Skipped {
            self.upstream.combined = Some(Ending::Skipped);
            self.waits_left = 0;
        }
    }
}

impl Engine<'_> {
    pub(super) fn decide(&mut self, key: NodeKey) -> Result<()> {
        let is_held = self.rows.run(key.0)?.is_held();
        let node = self.rows.node(key)?;
        if node.phase != Phase::Blocked || is_held {
            return Ok(());
        }
        node.phase = Phase::Open;
        if node.definition.is_none() {
            node.result = node.upstream.combined.unwrap_or_default();
        }
        let (caller, open_legs) = (node.caller, node.open_legs);
        self.tasks.push_back(Task::CloseNode(key));
        if open_legs == 0 {
            return Ok(());
        }
        let caller = self.rows.job(caller)?;
        let cancel = caller.state.told_to_stop().then(|| Finish::like(caller));
        let finish = match self.admit(key, cancel.is_some()) {
            Ok(Verdict::Run) => return self.open(key),
            Ok(Verdict::Skip(reason)) => cancel.unwrap_or(Finish::skipped(reason)),
            Err(error) => Finish::failed(error.to_string()),
        };
        for leg in self.legs_in_state(key, State::Blocked)? {
            self.end_job(leg, finish.clone())?;
        }
        Ok(())
    }

    pub(super) fn admit(&mut self, key: NodeKey, cancelled: bool) -> Result<Verdict> {
        let upstream = self.rows.node(key)?.upstream;
        self.ask(key, |front_end, node, budget| front_end.admit(node, upstream, cancelled, budget))
    }

    /// Puts a question about a node to its run's front end. An error concerns that node alone.
    pub(super) fn ask<T>(
        &mut self,
        key: NodeKey,
        question: impl FnOnce(&dyn FrontEnd, Subject, &Budget) -> Result<T>,
    ) -> Result<T> {
        let node = self.rows.node(key)?.clone();
        let scope = self.rows.text(key.0, node.scope_text)?;
        let definition =
            node.definition.ok_or_else(|| Error::damaged("a barrier has no definition"))?;
        let definition = self.rows.text(key.0, definition)?;
        let reads = self.rows.links(key)?.reads.clone();
        let reads = self.rows.outcomes(key.0, &reads)?;
        let session = self.rows.session(key.0)?;
        question(
            &*session.front_end,
            Subject {
                key: &node.key,
                scope: &scope,
                definition: &definition,
                reads: &reads,
                ..Subject::default()
            },
            &session.budget,
        )
    }

    fn open(&mut self, key: NodeKey) -> Result<()> {
        if std::mem::take(&mut self.rows.node(key)?.unexpanded) {
            self.expand(key)?;
        }
        let legs = self.legs_in_state(key, State::Blocked)?;
        self.place_pieces(key, &legs)?;
        // Legs that fail at once go first. Otherwise a leg that fail-fast is about to cancel could
        // join a group, and replace a job of another run there.
        for &leg in &legs {
            if self.rows.job(leg)?.fails_at_once().is_some() {
                self.move_to_first_wait(leg)?;
            }
        }
        while let Some(&Task::FailFast { node, failed }) = self.tasks.front() {
            self.tasks.pop_front();
            self.fail_fast(node, failed)?;
        }
        legs.into_iter().try_for_each(|leg| self.move_to_first_wait(leg))
    }

    fn expand(&mut self, key: NodeKey) -> Result<()> {
        let (store, written) = (self.store, self.rows.known_text(key.0, FILES));
        let files = || match written.clone().or_else(|| store.text(key.0, FILES).map(Into::into)) {
            Some(text) => stored::read(&text),
            None => Ok(Files::new()),
        };
        let legs = self.ask(key, |front_end, node, budget| front_end.expand(node, &files, budget));
        if let Err(error) = legs.and_then(|legs| self.replace_legs(key, legs)) {
            let name = self.rows.node(key)?.key.clone();
            let leg =
                Leg { number: 1, name, placeholder: true, error: Some(error), ..Leg::default() };
            self.replace_legs(key, Legs { legs: vec![leg], ..Legs::default() })?;
        }
        Ok(())
    }

    /// In the order that they are offered in.
    pub(super) fn legs_in_state(&mut self, key: NodeKey, state: State) -> Result<Vec<JobId>> {
        let mut waiting = Vec::new();
        for leg in self.rows.legs(key) {
            let job = self.rows.job(leg)?;
            if job.state == state {
                waiting.push((job.place, leg));
            }
        }
        waiting.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(waiting.into_iter().map(|(_, leg)| leg).collect())
    }

    pub(super) fn close_node(&mut self, key: NodeKey) -> Result<()> {
        let node = self.rows.node(key)?;
        if node.phase != Phase::Open || node.open_legs > 0 {
            return Ok(());
        }
        node.phase = Phase::Ended;
        if node.has_outputs
            && let Err(damage) = self.merge_outputs(key)
        {
            let node = self.rows.node(key)?;
            (node.result, node.has_outputs) = (Ending::Failure, false);
            let error = damage.in_job(&node.key).to_string();
            self.rows.run(key.0)?.error = Some(error);
        }
        let Node { caller, result, upstream, definition, .. } = *self.rows.node(key)?;
        let dependents = self.rows.links(key)?.dependents.clone();
        self.rows.load_nodes(key.0, &dependents);
        let mut unblocked = Vec::new();
        for id in dependents {
            let dependent = self.rows.node((key.0, id))?;
            if dependent.phase == Phase::Blocked && dependent.waits_left > 0 {
                dependent.absorb(result, upstream);
                unblocked.extend((dependent.waits_left == 0).then_some(id));
            }
        }
        self.decide_all(key.0, &unblocked);

        let scope = self.scope(caller)?;
        scope.open_nodes -= 1;
        if definition.is_some() {
            scope.result = scope.result.max(result);
        }
        if scope.open_nodes == 0 {
            self.tasks.push_back(Task::CloseScope(caller));
        }
        Ok(())
    }

    pub(super) fn decide_all(&mut self, run: RunId, ids: &[NodeId]) {
        self.rows.load_links(run, ids);
        self.rows.load_legs(run, ids);
        self.tasks.extend(ids.iter().map(|&id| Task::Decide((run, id))));
    }

    /// For each name, the last leg to end with a value wins.
    fn merge_outputs(&mut self, key: NodeKey) -> Result<()> {
        let mut reported = Vec::new();
        for leg in self.rows.legs(key) {
            let job = self.rows.job(leg)?;
            if !job.policy.outputs_need_success || job.counts_as() == Some(Ending::Success) {
                reported.extend(job.outputs.clone().map(|outputs| (job.finished_at, outputs)));
            }
        }
        reported.sort_by_key(|(finished_at, _)| *finished_at);
        let (mut merged, mut names) = (Named::new(), 0);
        for (_, text) in &reported {
            (self.interrupt)();
            outputs::merge(text, &mut merged, &mut names)?;
        }
        self.rows.set_outputs(key, Outputs::of(&merged));
        Ok(())
    }

    /// Works out again what a blocked node still waits for, and returns how many.
    pub(super) fn recount_waits(&mut self, key: NodeKey) -> Result<i32> {
        let waits_for = self.rows.links(key)?.waits_for.clone();
        let mut node = Node {
            upstream: Upstream::default(),
            waits_left: waits_for.len() as i32,
            ..self.rows.node(key)?.clone()
        };
        for id in waits_for {
            let earlier = self.rows.node((key.0, id))?;
            if earlier.phase == Phase::Ended && node.waits_left > 0 {
                node.absorb(earlier.result, earlier.upstream);
            }
        }
        let waits_left = node.waits_left;
        *self.rows.node(key)? = node;
        Ok(waits_left)
    }

    pub(super) fn recount_legs(&mut self, key: NodeKey) -> Result<()> {
        let (mut open_legs, mut result, mut has_outputs) = (0, Ending::Skipped, false);
        for leg in self.rows.legs(key) {
            let job = self.rows.job(leg)?;
            has_outputs |= job.outputs.is_some();
            match job.counts_as() {
                Some(ending) => result = result.max(ending),
                None => open_legs += 1,
            }
        }
        let node = self.rows.node(key)?;
        (node.open_legs, node.result, node.has_outputs) = (open_legs, result, has_outputs);
        Ok(())
    }
}
