//! Reads the jobs that a claim has taken and builds their payloads, up to a total of bytes.

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use legwork_core::budget::{self, CLAIM_BYTES, INHERITED_BYTES};
use legwork_core::dialect::Dialect;
use legwork_core::engine::state::*;
use legwork_core::error::{Error, Kind, Result};
use legwork_core::front_end::{Dependency, FrontEnd, Outcome, Outputs, Subject, WorkspaceResult};
use legwork_core::payload::{DependencyJob, JobKeys};
use legwork_core::stored::Policy;

use crate::pg::{columns, query};
use crate::refusal::not_found;

/// A job as a claim needs to know it.
#[derive(Clone)]
pub struct Described {
    pub id: JobId,
    pub run: RunId,
    pub node: NodeId,
    pub key: String,
    pub name: String,
    /// Claims before this one.
    pub attempt: i32,
    pub policy: Rc<Policy>,
    pub batch: Option<BatchId>,
    pub queued_at: Time,
    pub project: ProjectId,
    pub project_name: String,
    pub label_set: LabelSet,
    pub feed_position: i64,
    pub run_attempt: i32,
    /// No attempt of the run has ended yet.
    pub run_is_fresh: bool,
}

/// What a payload is made from. A piece's texts are empty, as it seldom needs more than its `data`.
struct Sources {
    dialect: String,
    format: i32,
    reads: Vec<NodeId>,
    matrix: Option<String>,
    labels: Vec<String>,
    data: String,
    context: Option<String>,
    scope: Option<String>,
    definition: Option<String>,
    job: Described,
}

columns!(Described {
    id,
    run,
    node,
    key,
    name,
    attempt,
    policy,
    batch,
    queued_at,
    project,
    project_name,
    label_set,
    feed_position,
    run_attempt,
    run_is_fresh,
});
columns!(Sources {
    dialect, format, reads, matrix, labels, data, context, scope, definition, ..job: Described
});
columns!(DependencyJob { job, name, attempt });

/// The jobs of one answer.
#[derive(Default)]
pub struct Handout {
    pub jobs: Vec<(Described, String)>,
    /// Jobs that could not be read back, each with the reason.
    pub damaged: Vec<(Described, String)>,
    bytes: usize,
    loader: Loader,
    /// The jobs of one stage mostly depend on the same nodes of their run.
    last_dependencies: (RunId, Vec<NodeId>, Vec<DependencyJob>),
}

/// One job with all that its front end may want to know of it.
pub struct Loaded<'a> {
    pub front_end: Box<dyn FrontEnd>,
    pub node: Subject<'a>,
    pub leg: &'a str,
    pub matrix: Option<&'a str>,
    pub job: &'a Described,
    dependencies: Vec<Dependency>,
}

/// Loads the outputs that jobs read. It keeps the last, as neighbours mostly read the same.
#[derive(Default)]
struct Loader {
    reads: Option<(NodeKey, Vec<Outcome>)>,
    inherited: Option<(RunId, Vec<NodeId>, Result<Vec<Outputs>>)>,
    results: Option<Vec<WorkspaceResult>>,
    /// The bytes of inherited outputs that were worked through, of which a payload may show few.
    bytes: usize,
}

/// Loads one job as a claim would, for a question to its front end.
pub fn ask_about<T>(job: JobId, question: impl FnOnce(Loaded) -> Result<T>) -> Result<T> {
    let sources: Option<Sources> = query!("claims/describe").load(&[&job]).pop();
    let mut sources = sources.ok_or_else(|| not_found("job", job))?;
    question(Loader::default().load(&mut sources)?)
}

impl Handout {
    /// One that is full after so many bytes, which are `CLAIM_BYTES` at most.
    pub fn with_room(bytes: usize) -> Self {
        Self { bytes: CLAIM_BYTES - bytes, ..Self::default() }
    }

    pub fn room(&self) -> usize {
        CLAIM_BYTES.saturating_sub(self.bytes + self.loader.bytes)
    }

    pub fn is_full(&self) -> bool {
        self.room() == 0
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.damaged.is_empty()
    }

    /// Adds jobs in this order until it is full, but always the first. Returns those left over.
    pub fn add<'a>(&mut self, jobs: &'a [JobId]) -> &'a [JobId] {
        let mut last = None;
        let add = |sources: Sources| {
            last = Some(sources.job.id);
            self.add_one(sources);
            if self.is_full() { Break(()) } else { Continue(()) }
        };
        match jobs {
            [job] => query!("claims/describe").visit(&[job], add),
            _ => query!("claims/describe_many").visit(&[&jobs], add),
        }
        let reached = jobs.iter().position(|&job| Some(job) == last).filter(|_| self.is_full());
        reached.and_then(|reached| jobs.get(reached + 1..)).unwrap_or_default()
    }

    /// For jobs that an earlier answer held, and so are known to fit.
    pub fn of(mut jobs: &[JobId]) -> Self {
        let mut handout = Self::default();
        while !jobs.is_empty() {
            jobs = handout.add(jobs);
        }
        handout
    }

    fn add_one(&mut self, mut sources: Sources) {
        // So that one claim passes over at most about a thousand damaged jobs.
        const DAMAGED_JOB_BYTES: usize = CLAIM_BYTES / 1000;
        let payload = self.payload(&mut sources);
        let job = sources.job;
        self.bytes += job.key.len() + job.name.len();
        match payload {
            Ok(payload) => {
                self.bytes += payload.len();
                self.jobs.push((job, payload));
            }
            Err(error) => {
                self.bytes += DAMAGED_JOB_BYTES;
                self.damaged.push((job, error.to_string()));
            }
        }
    }

    fn payload(&mut self, sources: &mut Sources) -> Result<String> {
        let Loaded { front_end, node, leg, matrix, job, dependencies } =
            self.loader.load(sources)?;
        let payload = front_end.payload(node, leg, matrix)?;
        let nodes = Vec::from_iter(dependencies.iter().map(|it| it.node as NodeId));
        let (last_run, last_nodes, dependency_jobs) = &mut self.last_dependencies;
        if nodes.is_empty() {
            last_nodes.clear();
            dependency_jobs.clear();
        } else if (*last_run, &*last_nodes) != (job.run, &nodes) {
            *dependency_jobs = query!("claims/dependency_jobs").load(&[&job.run, &nodes]);
            (*last_run, *last_nodes) = (job.run, nodes);
        }
        JobKeys { labels: node.labels, timeout_seconds: job.policy.timeout, dependency_jobs }
            .add_to(payload)
    }
}

impl Loader {
    fn load_for_piece(&mut self, sources: &mut Sources) {
        let Described { run, node, policy, .. } = &sources.job;
        let piece = policy.piece.as_ref();
        let workspaces = piece.map(|piece| &piece.workspace_ids).filter(|ids| !ids.is_empty());
        self.results = workspaces.map(|ids| query!("results/of_workspaces").load(&[run, ids]));
        if piece.is_some_and(|piece| piece.has_context) {
            sources.scope = query!("claims/scope_data").value(&[run, node]);
        }
    }

    fn load<'a>(&'a mut self, sources: &'a mut Sources) -> Result<Loaded<'a>> {
        let context = sources.context.take();
        self.load_for_piece(sources);
        let Sources { job, labels, data: leg, matrix, .. } = &*sources;
        if let Some(damage) = &job.policy.damage {
            return Err(Error::new(Kind::Damaged, damage));
        }
        let (Some(context), Some(scope), Some(definition)) =
            (context, &sources.scope, &sources.definition)
        else {
            return Err(Error::damaged("a text is missing"));
        };
        let key = (job.run, job.node);
        if self.reads.take_if(|(node, _)| *node != key).is_some() || self.reads.is_none() {
            self.reads = Some((key, outcomes(job.run, &sources.reads)?));
        }
        let reads = self.reads.as_ref().map(|(_, reads)| &reads[..]).unwrap_or_default();
        let (key, results) = (&job.key, self.results.as_deref());
        let node = Subject { key, scope, definition, reads, labels, inherited: &[], results };
        let front_end = Dialect::stored(&sources.dialect, sources.format)?.open(context);
        let dependencies = front_end.dependencies(node, leg)?;

        let givers = dependencies.iter().filter(|it| it.gives_variables);
        let mut givers = Vec::from_iter(givers.map(|it| it.node as NodeId));
        givers.sort_unstable();
        let known = self.inherited.take().filter(|it| (it.0, &it.1) == (job.run, &givers));
        let (.., outputs) = self.inherited.insert(known.unwrap_or_else(|| {
            let outputs = inherited(job.run, &givers);
            self.bytes += outputs.as_ref().map_or(INHERITED_BYTES, |_| 0);
            (job.run, givers, outputs)
        }));
        let inherited = outputs.as_deref().map_err(Error::clone)?;
        self.bytes += inherited.iter().map(|outputs| outputs.text().len()).sum::<usize>();
        let node = Subject { inherited, ..node };
        Ok(Loaded { front_end, node, leg, matrix: matrix.as_deref(), job, dependencies })
    }
}

fn inherited(run: RunId, nodes: &[NodeId]) -> Result<Vec<Outputs>> {
    struct Reported {
        outputs: String,
    }
    columns!(Reported { outputs });

    let (mut texts, mut bytes) = (Vec::new(), 0);
    if !nodes.is_empty() {
        query!("nodes/outputs").visit(&[&run, &nodes], |Reported { outputs }| {
            bytes += outputs.len();
            texts.push(outputs);
            if bytes > INHERITED_BYTES { Break(()) } else { Continue(()) }
        });
    }
    budget::within("or more bytes of outputs to take as variables", bytes, INHERITED_BYTES)?;
    texts.into_iter().map(Outputs::stored).collect()
}

fn outcomes(run: RunId, nodes: &[NodeId]) -> Result<Vec<Outcome>> {
    if nodes.is_empty() {
        return Ok(Vec::new());
    }
    let found = query!("nodes/outcomes").rows(&[&run, &nodes], |row| {
        let (id, key, result): (NodeId, _, _) = (row.next(), row.next(), row.next());
        let outputs = row.next::<Option<String>>().map(Outputs::stored).transpose()?;
        Ok((id, Outcome { key, result, outputs: outputs.unwrap_or_default() }))
    });
    let found = found.into_iter().collect::<Result<HashMap<_, _>>>()?;
    Ok(nodes.iter().map(|id| found.get(id).cloned().unwrap_or_default()).collect())
}
