//! Turns a plan into rows: a new run, a step added to one, or the legs of a node expanded late.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::jobs::Finish;
use super::state::*;
use super::{Engine, Task};
use crate::budget::{self, Budget};
use crate::critical_path::{self, Estimator};
use crate::durations::Given;
use crate::error::{Error, Kind, Result};
use crate::front_end::{Ending, Upstream};
use crate::plan::{self, LastDefined, Leg, Legs, Plan, Tail};
use crate::stored::Policy;
use crate::submission::{Context, to_json};

/// A second of a leg's path outweighs any place in the written order.
const PLACES_IN_A_SECOND: f64 = (1 << 24) as f64;

/// The ids and rows that new legs are made from.
#[derive(Default)]
struct Supplies {
    ids: std::vec::IntoIter<JobId>,
    label_sets: HashMap<Vec<String>, LabelSet>,
    /// Rows that new legs take over, by caller, key and leg, so that a job keeps its id.
    former: HashMap<(JobId, String, i32), Job>,
    /// New callers whose placeholders had been cancelled.
    cancelled_callers: Vec<(JobId, Finish)>,
    /// Whole seconds by hash, or `None` if the legs stay as written.
    learnt: Option<HashMap<i64, i32>>,
    /// New legs that may share a runner, with their expected seconds.
    packed: Vec<(JobId, f64)>,
}

/// Every leg under these, callers and the legs of their scopes included.
fn all_legs<'a>(legs: impl IntoIterator<Item = &'a Leg>) -> Vec<&'a Leg> {
    let mut all = Vec::from_iter(legs);
    let mut visited = 0;
    while let Some(&leg) = all.get(visited) {
        all.extend(
            leg.scope.iter().flat_map(|scope| &scope.nodes).flat_map(|node| &node.legs.legs),
        );
        visited += 1;
    }
    all
}

impl Engine<'_> {
    /// Fills and starts a run whose row was just inserted.
    pub fn submit(&mut self, run: Run, mut plan: Plan, context: &Context) -> Result<()> {
        let (id, root) = (run.id, run.root);
        self.rows.adopt_run(run);
        self.rows.set_text(id, CONTEXT, to_json(&context.values));
        let legs = all_legs(plan.scope.nodes.iter().flat_map(|node| &node.legs.legs));
        let hashes = plan.is_reordered.then(|| critical_path::hashes(&plan.scope.nodes));
        let mut supplies = self.supplies(id, &legs, 0, hashes.unwrap_or_default())?;
        // Only callers read the files again, and a late node may turn out to be one.
        if !context.files.is_empty()
            && (plan.scope.nodes.iter().any(|node| node.late)
                || legs.iter().any(|leg| leg.scope.is_some()))
        {
            self.rows.set_text(id, FILES, to_json(&context.files));
        }
        self.rows.event(Event::of_run(id, Status::Queued.as_str(), 1, None));
        self.estimate(&mut plan.scope.nodes, 0.0, &Given::of(&context.values)?, &mut supplies);

        let policy = Policy { concurrency: plan.concurrency, ..Policy::default() };
        let mut job = Job::new(root, id, None, policy);
        job.scope = Some(self.add_scope(id, root, None, plan.scope, &mut supplies)?);
        self.rows.add_job(job, Listing::default());
        self.deal_packed(supplies.packed)?;
        self.start_run(id)
    }

    /// Appends a node to a run that is not sealed.
    pub fn append(
        &mut self,
        run: RunId,
        plan: impl FnOnce(Tail, &Budget) -> Result<(plan::Node, Option<String>)>,
    ) -> Result<()> {
        let row = self.rows.run(run)?;
        let (root, sealed, has_ended) = (row.root, row.sealed, row.finished_at.is_some());
        let scope = *self.scope(root)?;
        self.rows.load_nodes(run, &scope.node_ids());
        let mut last_defined = None;
        let mut doomed = has_ended || self.rows.job(root)?.state.told_to_stop();
        for id in scope.node_ids() {
            let node = self.rows.node((run, id))?;
            doomed |= node.result > Ending::Success;
            last_defined = node.definition.map(|text| (id, text)).or(last_defined);
        }
        if sealed || doomed {
            let state = if sealed { "is sealed" } else { "has failed or was cancelled" };
            return Err(Error::new(
                Kind::Conflict,
                format!("run {run} {state} and takes no more steps"),
            ));
        }
        let mut tail = Tail { nodes: scope.nodes as usize, last_defined: None };
        if let Some((id, text)) = last_defined {
            let index = |id: &NodeId| (id - scope.first_node) as usize;
            let reads = self.rows.links((run, id))?.reads.iter().map(index).collect();
            let definition = self.rows.text(run, text)?;
            tail.last_defined = Some(LastDefined { index: index(&id), definition, reads });
        }
        let (mut node, definition) = plan(tail, &Budget::new(self.interrupt))?;
        let mut supplies = self.supplies(run, &all_legs(&node.legs.legs), 0, Vec::new())?;
        let definition = definition.map(|text| self.add_text(run, text)).transpose()?;
        let key = (run, scope.first_node + scope.nodes);
        let links = links(&node, scope.first_node, None);
        for &earlier in &links.waits_for {
            self.rows.links((run, earlier))?.dependents.push(key.1);
        }
        let legs = std::mem::take(&mut node.legs);
        self.rows.add_node(Node::new(key, root, scope.text, definition, node), links);
        self.add_legs(key, legs, &mut supplies)?;
        let scope = self.scope(root)?;
        scope.nodes += 1;
        scope.open_nodes += 1;
        let row = self.rows.run(run)?;
        row.next_node += 1;
        row.forecast_fresh = false;
        if self.recount_waits(key)? == 0 {
            self.tasks.push_back(Task::Decide(key));
        }
        Ok(())
    }

    pub fn seal(&mut self, run: RunId) -> Result<()> {
        let run = self.rows.run(run)?;
        run.sealed = true;
        self.tasks.push_back(Task::CloseScope(run.root));
        Ok(())
    }

    /// Puts `legs` in the place of a node's provisional ones. Past the run's limit it changes nothing.
    pub(super) fn replace_legs(&mut self, key: NodeKey, legs: Legs) -> Result<()> {
        let (mut nodes, mut jobs) = (vec![key], Vec::new());
        let mut visited = 0;
        while let Some(&node) = nodes.get(visited) {
            for leg in self.rows.legs(node) {
                let scope = self.rows.job(leg)?.scope;
                nodes.extend(scope.iter().flat_map(|scope| scope.node_ids()).map(|id| (key.0, id)));
                let node = self.rows.node(node)?;
                jobs.push((leg, node.caller, node.key.clone()));
            }
            visited += 1;
        }
        let after = self.rows.links(key)?.seconds_after;
        let mut planned =
            [plan::Node { key: self.rows.node(key)?.key.clone(), legs, ..Default::default() }];
        let hashes = after.map(|_| critical_path::hashes(&planned)).unwrap_or_default();
        let mut supplies =
            self.supplies(key.0, &all_legs(&planned[0].legs.legs), jobs.len(), hashes)?;
        if let Some(after) = after
            && let Ok(session) = self.rows.session(key.0)
        {
            let context = self.rows.text(key.0, CONTEXT)?;
            let given = session.durations.get_or_init(|| Given::read(&context));
            self.estimate(&mut planned, after, given, &mut supplies);
        }
        let [plan::Node { legs, .. }] = planned;
        for (id, caller, key) in jobs {
            let job = self.rows.job(id)?.clone();
            supplies.former.insert((caller, key, job.leg), job);
        }
        nodes.into_iter().skip(1).for_each(|node| self.rows.remove_node(node));
        self.add_legs(key, legs, &mut supplies)?;
        self.deal_packed(supplies.packed)?;
        let mut gone = Vec::from_iter(supplies.former.into_values());
        gone.sort_by_key(|job| job.id);
        for job in gone {
            self.rows.remove_job(job.id)?;
            if !job.is_caller() {
                self.rows.job_event(&job, "replaced", None);
            }
        }
        supplies
            .cancelled_callers
            .iter()
            .try_for_each(|(caller, finish)| self.stop(&[*caller], finish))
    }

    /// Gives the legs their paths, unless they stay as written.
    fn estimate(
        &self,
        nodes: &mut [plan::Node],
        after: f64,
        given: &Given,
        supplies: &mut Supplies,
    ) {
        if let Some(learnt) = supplies.learnt.take() {
            Estimator { given, learnt, interrupt: self.interrupt }.estimate(nodes, after);
        }
    }

    /// `hashes` are those of the durations that are wanted.
    fn supplies(
        &mut self,
        run: RunId,
        legs: &[&Leg],
        replaced: usize,
        hashes: Vec<i64>,
    ) -> Result<Supplies> {
        let run = self.rows.run(run)?;
        let jobs = (run.jobs as usize + legs.len()).saturating_sub(replaced);
        budget::within("jobs in the run", jobs, budget::RUN_JOBS).map_err(Error::of_file)?;
        let labels: HashSet<&Vec<String>> = legs.iter().map(|leg| &leg.labels).collect();
        // Runs of format 1 were accepted before labels had limits.
        if run.format > 1 {
            check_labels(&labels).map_err(Error::of_file)?;
        }
        run.jobs = jobs as i32;
        run.has_batches |= legs.iter().any(|leg| leg.policy.pack.is_some() || leg.is_piece());
        let label_sets = labels
            .into_iter()
            .map(|labels| (labels.clone(), self.store.label_set(labels)))
            .collect();
        let (ids, learnt) = self.store.new_job_ids(legs.len(), run.id, &hashes);
        Ok(Supplies {
            ids: ids.into_iter(),
            learnt: learnt.map(|seconds| hashes.into_iter().zip(seconds).collect()),
            label_sets,
            ..Supplies::default()
        })
    }

    fn add_text(&mut self, run: RunId, text: String) -> Result<TextId> {
        let row = self.rows.run(run)?;
        let id = row.next_text;
        row.next_text += 1;
        self.rows.set_text(run, id, text);
        Ok(id)
    }

    fn add_scope(
        &mut self,
        run: RunId,
        caller: JobId,
        needs_of: Option<NodeId>,
        scope: plan::Scope,
        supplies: &mut Supplies,
    ) -> Result<Scope> {
        let text = self.add_text(run, scope.data)?;
        let definitions = scope
            .definitions
            .into_iter()
            .map(|text| self.add_text(run, text))
            .collect::<Result<Vec<_>>>()?;
        let row = self.rows.run(run)?;
        let (first_node, nodes) = (row.next_node, scope.nodes.len() as i32);
        row.next_node += nodes;

        let mut all_links: Vec<Links> =
            scope.nodes.iter().map(|node| links(node, first_node, needs_of)).collect();
        for (id, node) in (first_node..).zip(&scope.nodes) {
            for &earlier in &node.waits_for {
                all_links.get_mut(earlier).into_iter().for_each(|links| links.dependents.push(id));
            }
        }
        for ((id, mut node), links) in (first_node..).zip(scope.nodes).zip(all_links) {
            (self.interrupt)();
            let definition = node.definition.and_then(|index| definitions.get(index)).copied();
            let legs = std::mem::take(&mut node.legs);
            self.rows.add_node(Node::new((run, id), caller, text, definition, node), links);
            self.add_legs((run, id), legs, supplies)?;
        }
        Ok(Scope { text, first_node, nodes, open_nodes: nodes, result: Ending::Skipped })
    }

    fn add_legs(&mut self, key: NodeKey, legs: Legs, supplies: &mut Supplies) -> Result<()> {
        let node = self.rows.node(key)?;
        let (caller, node_key) = (node.caller, node.key.clone());
        node.fail_fast = legs.fail_fast;
        node.cap = legs.max_parallel.map_or(0, |cap| i32::try_from(cap).unwrap_or(i32::MAX));
        node.slots = slots(&legs, &supplies.label_sets);
        let run = self.rows.run(key.0)?;
        let places_after = run.last_place;
        run.last_place += legs.legs.len() as f64;
        let links = self.rows.links(key)?;
        let needs_of = if links.waits_for.is_empty() { links.needs_of } else { Some(key.1) };

        let mut ids = Vec::with_capacity(legs.legs.len());
        for (order, leg) in (0..).zip(legs.legs) {
            let former = supplies.former.remove(&(caller, node_key.clone(), leg.number as i32));
            let id = former.as_ref().map(|job| job.id).or_else(|| supplies.ids.next());
            let id = id.ok_or_else(|| Error::invalid("a plan has more legs than were counted"))?;
            ids.push(id);
            match &former {
                // A leg that a partial re-run does not cover stays as it ran.
                Some(former) if former.node == Some(key.1) && former.has_run() => continue,
                Some(_) => drop(self.rows.remove_job(id)?),
                None => {}
            }
            let order = leg.offer_order(order);
            let mut job = Job::new(id, key.0, Some(key.1), leg.policy);
            (job.leg, job.placeholder) = (leg.number as i32, leg.placeholder);
            job.label_set = supplies.label_sets.get(&leg.labels).copied().unwrap_or(RESERVED);
            job.place = places_after + f64::from(order + 1) - leg.path * PLACES_IN_A_SECOND;
            job.plan_error =
                leg.error.map(|error| budget::shortened(error.to_string(), budget::MESSAGE_CHARS));
            job.scope = leg
                .scope
                .map(|scope| self.add_scope(key.0, id, needs_of, scope, supplies))
                .transpose()?;
            if let Some(former) = former {
                if !former.is_caller() && job.is_caller() {
                    self.rows.job_event(&former, "replaced", None);
                }
                job.attempt = former.attempt;
                job.played = former.played;
                // A provisional leg that someone cancelled stays cancelled.
                if former.state.has_ended() && job.is_caller() {
                    supplies.cancelled_callers.push((id, Finish::like(&former)));
                } else if former.state.has_ended() {
                    let Job { node, label_set, placeholder, policy, .. } = job;
                    job = Job { node, label_set, placeholder, policy, scope: None, ..former };
                }
            }
            supplies.packed.extend(job.policy.pack.as_ref().map(|_| (id, leg.seconds)));
            let stage = leg.stage.as_ref();
            let needs = stage.and_then(|stage| stage.needs.as_ref());
            self.rows.add_job(
                job,
                Listing {
                    name: budget::shortened(leg.name, budget::NAME_CHARS),
                    matrix: leg.matrix,
                    labels: leg.labels,
                    data: leg.data,
                    environment: leg
                        .environment
                        .map(|name| budget::shortened(name, budget::SHORT_NAME_CHARS)),
                    step: leg.step.map(|step| step as i32),
                    stage_index: stage.map(|stage| stage.index),
                    needs: needs.map(|needs| needs.iter().map(|&node| node as NodeId).collect()),
                    stage: leg.stage.map(|stage| stage.name),
                },
            );
        }
        self.rows.set_legs(key, ids);
        self.recount_legs(key)
    }
}

fn check_labels(sets: &HashSet<&Vec<String>>) -> Result<()> {
    budget::within("different sets of labels", sets.len(), budget::LABEL_SETS)?;
    sets.iter().try_for_each(|labels| {
        budget::within("labels of one job", labels.len(), budget::LABELS)?;
        let chars = labels.iter().map(|label| label.chars().count()).sum();
        budget::within("characters in the labels of one job", chars, budget::LABEL_CHARS)
    })
}

fn links(node: &plan::Node, first_node: NodeId, needs_of: Option<NodeId>) -> Links {
    let ids = |indexes: &[usize]| indexes.iter().map(|&index| first_node + index as i32).collect();
    Links {
        waits_for: ids(&node.waits_for),
        dependents: Vec::new(),
        reads: ids(&node.reads),
        needs_of: needs_of.filter(|_| node.waits_for.is_empty()),
        seconds_after: node.seconds_after,
    }
}

fn slots(
    Legs { max_parallel, legs, .. }: &Legs,
    label_sets: &HashMap<Vec<String>, LabelSet>,
) -> Slots {
    let Some(cap) = *max_parallel else { return Slots::Unlimited };
    let label_sets: HashSet<_> = legs.iter().map(|leg| label_sets.get(&leg.labels)).collect();
    // Batches of earlier steps take slots too, so even a few pieces may meet the cap.
    if cap as usize >= legs.len() && !legs.iter().any(Leg::is_piece) {
        Slots::Unlimited
    } else if legs.iter().any(|leg| leg.scope.is_some() || !leg.policy.concurrency.is_empty()) {
        Slots::Pinned
    } else if label_sets.len() > 1 {
        Slots::Mixed
    } else {
        Slots::Pooled
    }
}

impl Node {
    fn new(
        (run, id): NodeKey,
        caller: JobId,
        scope_text: TextId,
        definition: Option<TextId>,
        node: plan::Node,
    ) -> Self {
        Self {
            run,
            id,
            key: node.key,
            caller,
            scope_text,
            definition,
            skips_early: node.skips_early,
            outlives_cancel: node.outlives_cancel,
            late: node.late,
            phase: Phase::Blocked,
            unexpanded: node.late,
            waits_left: node.waits_for.len() as i32,
            upstream: Upstream::default(),
            open_legs: 0,
            result: Ending::Skipped,
            has_outputs: false,
            fail_fast: false,
            slots: Slots::Unlimited,
            cap: 0,
            active: 0,
            throttled: 0,
        }
    }
}

impl Job {
    /// A job that has not begun.
    pub(super) fn new(
        id: JobId,
        run: RunId,
        node: Option<NodeId>,
        policy: impl Into<Rc<Policy>>,
    ) -> Self {
        Self {
            id,
            run,
            node,
            leg: 1,
            label_set: RESERVED,
            place: 0.0,
            policy: policy.into(),
            plan_error: None,
            placeholder: false,
            scope: None,
            state: State::Blocked,
            played: false,

            allowed_failure: false,
            attempt: 0,
            retries: 0,
            bounces: 0,
            batch: None,
            placement: None,
            runner: None,
            token: None,
            reported: None,
            exit_code: None,
            message: None,
            outputs: None,
            error: None,
            reason: None,
            queued_at: None,
            started_at: None,
            finished_at: None,
        }
    }
}
