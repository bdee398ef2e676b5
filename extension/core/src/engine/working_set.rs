//! The rows that one call has loaded or made, and which of them it changed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::state::*;
use super::store::{Changes, Store};
use crate::budget::Budget;
use crate::dialect::Dialect;
use crate::durations::Given;
use crate::error::{Error, Kind, Result};
use crate::front_end::{Ending, FrontEnd, Outcome, Outputs};
use crate::stored::StateColumns;

struct Tracked<T> {
    row: T,
    /// `None` for a row that this call made.
    stored: Option<Box<T>>,
}

impl<T: Clone + PartialEq> Tracked<T> {
    fn loaded(row: T) -> Self {
        Self { stored: Some(Box::new(row.clone())), row }
    }

    fn made(row: T) -> Self {
        Self { row, stored: None }
    }

    fn changed(&self) -> Option<&T> {
        self.stored.as_deref().is_some_and(|stored| *stored != self.row).then_some(&self.row)
    }
}

/// A run's front end. Each run has its own budget, so one run's excess cannot fail another's jobs.
pub struct Session {
    pub front_end: Box<dyn FrontEnd>,
    pub budget: Budget,
    /// Read from the context when a node is first expanded.
    pub durations: OnceCell<Given>,
}

pub struct WorkingSet<'a> {
    store: &'a dyn Store,
    interrupt: fn(),
    runs: BTreeMap<RunId, Tracked<Run>>,
    sessions: HashMap<RunId, Rc<Session>>,
    texts: HashMap<(RunId, TextId), Rc<str>>,
    written_texts: BTreeSet<(RunId, TextId)>,
    nodes: BTreeMap<NodeKey, Tracked<Node>>,
    links: HashMap<NodeKey, Tracked<Links>>,
    legs: HashMap<NodeKey, Vec<JobId>>,
    outputs: HashMap<NodeKey, Outputs>,
    written_outputs: BTreeSet<NodeKey>,
    jobs: BTreeMap<JobId, Box<Tracked<Job>>>,
    listings: HashMap<JobId, Listing>,
    batches: BTreeMap<BatchId, Tracked<Batch>>,
    past_attempts: Vec<PastAttempt>,
    removed_jobs: Vec<JobId>,
    removed_nodes: Vec<NodeKey>,
    events: Vec<Option<Event>>,
    /// A new job that moves on within the call has no `blocked` event; this finds it.
    birth_events: HashMap<JobId, usize>,
    /// About how much memory the rows take, and how much those took that were forgotten.
    bytes: usize,
    forgotten_bytes: usize,
}

/// About what a job or a node takes without its long texts.
const ROW_BYTES: usize = 1024;

fn missing(what: &str, id: impl std::fmt::Display) -> Error {
    Error::new(Kind::NotFound, format!("there is no {what} {id}"))
}

impl<'a> WorkingSet<'a> {
    pub fn new(store: &'a dyn Store, interrupt: fn()) -> Self {
        Self {
            store,
            interrupt,
            runs: BTreeMap::new(),
            sessions: HashMap::new(),
            texts: HashMap::new(),
            written_texts: BTreeSet::new(),
            nodes: BTreeMap::new(),
            links: HashMap::new(),
            legs: HashMap::new(),
            outputs: HashMap::new(),
            written_outputs: BTreeSet::new(),
            jobs: BTreeMap::new(),
            listings: HashMap::new(),
            batches: BTreeMap::new(),
            past_attempts: Vec::new(),
            removed_jobs: Vec::new(),
            removed_nodes: Vec::new(),
            events: Vec::new(),
            birth_events: HashMap::new(),
            bytes: 0,
            forgotten_bytes: 0,
        }
    }

    pub fn bytes_held(&self) -> usize {
        let spent = self.sessions.values().map(|session| session.budget.spent());
        spent.fold(self.bytes, usize::saturating_add)
    }

    pub fn bytes_in_all(&self) -> usize {
        self.forgotten_bytes.saturating_add(self.bytes_held())
    }

    pub fn lock(&mut self, ids: &[RunId]) {
        let wanted: BTreeSet<RunId> =
            ids.iter().copied().filter(|id| !self.runs.contains_key(id)).collect();
        if !wanted.is_empty() {
            for run in self.store.lock_runs(&Vec::from_iter(wanted)) {
                self.adopt_run(run);
            }
        }
    }

    pub fn adopt_run(&mut self, run: Run) {
        self.runs.insert(run.id, Tracked::loaded(run));
    }

    pub fn run(&mut self, id: RunId) -> Result<&mut Run> {
        self.lock(&[id]);
        self.runs.get_mut(&id).map(|run| &mut run.row).ok_or_else(|| missing("run", id))
    }

    pub fn locked_run(&self, id: RunId) -> Result<&Run> {
        self.runs.get(&id).map(|run| &run.row).ok_or_else(|| missing("run", id))
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().map(|run| &run.row)
    }

    pub fn session(&mut self, run: RunId) -> Result<Rc<Session>> {
        if let Some(session) = self.sessions.get(&run) {
            return Ok(Rc::clone(session));
        }
        let context = self.text(run, CONTEXT)?.to_string();
        let row = self.run(run)?;
        if let Some(damage) = &row.rules.damage {
            return Err(Error::new(Kind::Damaged, damage));
        }
        let front_end = Dialect::stored(&row.dialect, row.format)?.open(context);
        let session =
            Session { front_end, budget: Budget::new(self.interrupt), durations: OnceCell::new() };
        Ok(Rc::clone(self.sessions.entry(run).or_insert(Rc::new(session))))
    }

    pub fn text(&mut self, run: RunId, id: TextId) -> Result<Rc<str>> {
        if let Some(text) = self.texts.get(&(run, id)) {
            return Ok(Rc::clone(text));
        }
        let text = self.store.text(run, id).ok_or_else(|| Error::damaged("a text is missing"))?;
        // A context is also parsed, into a tree that may be many times as large.
        self.bytes += text.len() * if id == CONTEXT { 32 } else { 1 };
        Ok(Rc::clone(self.texts.entry((run, id)).or_insert(text.into())))
    }

    /// A text that this call wrote or has read, for code that cannot borrow the set.
    pub fn known_text(&self, run: RunId, id: TextId) -> Option<Rc<str>> {
        self.texts.get(&(run, id)).cloned()
    }

    pub fn set_text(&mut self, run: RunId, id: TextId, text: String) {
        if id == CONTEXT {
            self.sessions.remove(&run);
        }
        self.bytes += text.len();
        self.texts.insert((run, id), text.into());
        self.written_texts.insert((run, id));
    }

    pub fn load_nodes(&mut self, run: RunId, ids: &[NodeId]) {
        self.load_keys(&Vec::from_iter(ids.iter().map(|&id| (run, id))));
    }

    /// Loads jobs and their nodes, in two queries however many runs they are of.
    pub fn load_jobs_and_nodes(&mut self, ids: &[JobId]) {
        self.load_jobs(ids);
        let jobs = ids.iter().filter_map(|id| self.jobs.get(id));
        self.load_keys(&Vec::from_iter(jobs.map(|job| job.row.node_key())));
    }

    fn load_keys(&mut self, keys: &[NodeKey]) {
        if let Some(absent) = absent(keys, |key| self.nodes.contains_key(&key)) {
            self.bytes += absent.len() * ROW_BYTES;
            let loaded = self.store.nodes(&absent).into_iter();
            self.nodes.extend(loaded.map(|node| ((node.run, node.id), Tracked::loaded(node))));
        }
    }

    pub fn node(&mut self, key: NodeKey) -> Result<&mut Node> {
        self.load_keys(&[key]);
        self.nodes.get_mut(&key).map(|node| &mut node.row).ok_or_else(|| missing("node", key.1))
    }

    pub fn add_node(&mut self, node: Node, links: Links) {
        let key = (node.run, node.id);
        self.bytes += ROW_BYTES + links.bytes();
        self.nodes.insert(key, Tracked::made(node));
        self.links.insert(key, Tracked::made(links));
        self.legs.insert(key, Vec::new());
    }

    pub fn remove_node(&mut self, key: NodeKey) {
        self.nodes.remove(&key);
        self.links.remove(&key);
        self.removed_nodes.push(key);
    }

    pub fn load_links(&mut self, run: RunId, ids: &[NodeId]) {
        self.load_links_of(&Vec::from_iter(ids.iter().map(|&id| (run, id))));
    }

    fn load_links_of(&mut self, keys: &[NodeKey]) {
        if let Some(absent) = absent(keys, |key| self.links.contains_key(&key)) {
            for (key, links) in self.store.links(&absent) {
                self.bytes += 2 * links.bytes();
                self.links.insert(key, Tracked::loaded(links));
            }
        }
    }

    /// Loads what closing these nodes starts with, in two queries however many runs they are of.
    pub fn load_links_and_callers(&mut self, keys: &[NodeKey]) {
        self.load_links_of(keys);
        let nodes = keys.iter().filter_map(|key| self.nodes.get(key));
        self.load_jobs(&Vec::from_iter(nodes.map(|node| node.row.caller)));
    }

    pub fn links(&mut self, key: NodeKey) -> Result<&mut Links> {
        self.load_links(key.0, &[key.1]);
        self.links.get_mut(&key).map(|links| &mut links.row).ok_or_else(|| missing("node", key.1))
    }

    pub fn load_legs(&mut self, run: RunId, ids: &[NodeId]) {
        let Some(absent) = absent(ids, |id| self.legs.contains_key(&(run, id))) else { return };
        self.legs.extend(absent.iter().map(|&id| ((run, id), Vec::new())));
        for job in self.store.legs(run, &absent) {
            self.legs.entry((run, job.node.unwrap_or_default())).or_default().push(job.id);
            self.adopt_job(job);
        }
    }

    pub fn legs(&mut self, key: NodeKey) -> Vec<JobId> {
        self.load_legs(key.0, &[key.1]);
        self.legs.get(&key).cloned().unwrap_or_default()
    }

    pub fn set_legs(&mut self, key: NodeKey, legs: Vec<JobId>) {
        self.legs.insert(key, legs);
    }

    pub fn outcomes(&mut self, run: RunId, ids: &[NodeId]) -> Result<Vec<Outcome>> {
        self.load_nodes(run, ids);
        let known = |id| {
            self.outputs.contains_key(&(run, id))
                || self.nodes.get(&(run, id)).is_none_or(|node| !node.row.has_outputs)
        };
        if let Some(absent) = absent(ids, known) {
            for (id, text) in self.store.outputs(run, &absent) {
                self.bytes += text.len();
                self.outputs.insert((run, id), Outputs::stored(text)?);
            }
        }
        let outcome = |&id: &NodeId| {
            let node = &self.nodes.get(&(run, id)).ok_or_else(|| missing("node", id))?.row;
            let ended = node.phase == Phase::Ended;
            let outputs = self.outputs.get(&(run, id)).filter(|_| ended && node.has_outputs);
            Ok(Outcome {
                key: node.key.clone(),
                result: ended.then_some(node.result),
                outputs: outputs.cloned().unwrap_or_default(),
            })
        };
        ids.iter().map(outcome).collect()
    }

    pub fn set_outputs(&mut self, key: NodeKey, outputs: Outputs) {
        self.bytes += outputs.text().len();
        self.outputs.insert(key, outputs);
        self.written_outputs.insert(key);
    }

    fn adopt_job(&mut self, job: Job) {
        let texts = [&job.error, &job.plan_error, &job.message].map(Option::as_deref);
        let texts = texts.into_iter().chain([job.outputs.as_deref()]);
        self.bytes += ROW_BYTES + texts.flatten().map(str::len).sum::<usize>();
        self.jobs.entry(job.id).or_insert_with(|| Box::new(Tracked::loaded(job)));
    }

    /// Their runs must be locked.
    pub fn load_jobs(&mut self, ids: &[JobId]) {
        if let Some(absent) = absent(ids, |id| self.jobs.contains_key(&id)) {
            self.store.jobs(&absent).into_iter().for_each(|job| self.adopt_job(job));
        }
    }

    pub fn job(&mut self, id: JobId) -> Result<&mut Job> {
        self.load_jobs(&[id]);
        self.jobs.get_mut(&id).map(|job| &mut job.row).ok_or_else(|| missing("job", id))
    }

    pub fn add_job(&mut self, job: Job, listing: Listing) {
        if !job.is_caller() && !job.state.has_ended() {
            self.job_event(&job, job.state.status().as_str(), None);
            self.birth_events.insert(job.id, self.events.len() - 1);
        }
        self.bytes += ROW_BYTES + listing.bytes();
        self.listings.insert(job.id, listing);
        self.jobs.insert(job.id, Box::new(Tracked::made(job)));
    }

    pub fn remove_job(&mut self, id: JobId) -> Result<Job> {
        self.job(id)?;
        let tracked = self.jobs.remove(&id).ok_or_else(|| missing("job", id))?;
        if tracked.stored.is_some() {
            self.removed_jobs.push(id);
        }
        self.forget_birth(id);
        Ok(tracked.row)
    }

    pub fn keep_past_attempt(&mut self, job: Job, ending: Ending) -> Result<()> {
        let run_attempt = self.run(job.run)?.attempt;
        self.past_attempts.push(PastAttempt { job, ending, run_attempt });
        Ok(())
    }

    pub fn batch(&mut self, id: BatchId) -> Result<&mut Batch> {
        if !self.batches.contains_key(&id) {
            self.batches.extend(self.store.batch(id).map(|batch| (id, Tracked::loaded(batch))));
        }
        self.batches.get_mut(&id).map(|batch| &mut batch.row).ok_or_else(|| missing("batch", id))
    }

    pub fn add_batch(&mut self, batch: Batch) {
        self.batches.insert(batch.id, Tracked::made(batch));
    }

    /// Oldest first.
    pub fn open_batches(&mut self, run: RunId) -> Vec<Batch> {
        for batch in self.store.open_batches(run) {
            self.batches.entry(batch.id).or_insert_with(|| Tracked::loaded(batch));
        }
        self.batches
            .values()
            .map(|batch| &batch.row)
            .filter(|batch| batch.run == run && !batch.closed)
            .cloned()
            .collect()
    }

    pub fn event(&mut self, event: Event) {
        if let Some(job) = event.job {
            self.forget_birth(job);
        }
        self.bytes += 2 * event.detail.as_ref().map_or(0, String::len);
        self.events.push(Some(event));
    }

    pub fn job_event(&mut self, job: &Job, change: &'static str, detail: Option<String>) {
        self.event(Event::of_job(job, change, detail));
    }

    fn forget_birth(&mut self, job: JobId) {
        if let Some(event) =
            self.birth_events.remove(&job).and_then(|index| self.events.get_mut(index))
        {
            *event = None;
        }
    }

    /// Writes what changed, and frees all but the runs, which stay locked.
    pub fn save(&mut self) -> Result<()> {
        let mut jobs = self.jobs.values().map(|job| &job.row);
        if let Some(job) = jobs.find(|job| StateColumns::of(job.state).is_none()) {
            return Err(Error::damaged(format!("job {} was left {:?}", job.id, job.state)));
        }
        let new_nodes = self.nodes.iter().filter(|(_, node)| node.stored.is_none());
        let new_jobs = self.jobs.values().filter(|job| job.stored.is_none());
        let batches = self
            .batches
            .values()
            .filter(|batch| batch.stored.is_none() || batch.changed().is_some());
        self.store.save(&Changes {
            past_attempts: &self.past_attempts,
            removed_jobs: &self.removed_jobs,
            removed_nodes: &self.removed_nodes,
            texts: self
                .written_texts
                .iter()
                .filter_map(|key| Some((key.0, key.1, &**self.texts.get(key)?)))
                .collect(),
            new_nodes: new_nodes
                .filter_map(|(key, node)| Some((&node.row, &self.links.get(key)?.row)))
                .collect(),
            nodes: self.nodes.values().filter_map(Tracked::changed).collect(),
            links: self
                .links
                .iter()
                .filter_map(|(key, links)| Some((*key, links.changed()?)))
                .collect(),
            new_jobs: new_jobs
                .filter_map(|job| Some((&job.row, self.listings.get(&job.row.id)?)))
                .collect(),
            jobs: self.jobs.values().filter_map(|job| job.changed()).collect(),
            batches: batches.map(|batch| &batch.row).collect(),
            ..Changes::default()
        });
        self.save_runs();

        // Postgres copies merged outputs twice to store them, so all else is freed first.
        let merged = |key: &NodeKey| Some((*key, self.outputs.remove(key)?));
        let merged = Vec::from_iter(self.written_outputs.iter().filter_map(merged));
        let (forgotten_bytes, runs) = (self.bytes_in_all(), std::mem::take(&mut self.runs));
        *self = Self { runs, forgotten_bytes, ..Self::new(self.store, self.interrupt) };
        if !merged.is_empty() {
            let node_outputs = merged.iter().map(|(key, outputs)| (*key, outputs.text())).collect();
            self.store.save(&Changes { node_outputs, ..Changes::default() });
        }
        Ok(())
    }

    pub fn save_runs(&mut self) {
        let events = self.events.iter().flatten();
        self.store.save(&Changes {
            runs: self.runs.values().filter_map(Tracked::changed).collect(),
            events: events
                .filter_map(|event| Some((event, &self.runs.get(&event.run)?.row)))
                .collect(),
            ..Changes::default()
        });
        self.events.clear();
        self.runs.values_mut().for_each(|run| *run = Tracked::loaded(run.row.clone()));
    }
}

fn absent<Id: Copy + Ord>(ids: &[Id], known: impl Fn(Id) -> bool) -> Option<Vec<Id>> {
    let mut absent: Vec<Id> = ids.iter().copied().filter(|&id| !known(id)).collect();
    absent.sort_unstable();
    absent.dedup();
    (!absent.is_empty()).then_some(absent)
}
